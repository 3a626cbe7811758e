"""The one survey that a device answers, and the one key that it seals to."""

from dataclasses import replace

from .canonical import difference
from .errors import DeniableError
from .sealing import seal
from .state import Records
from .survey import Survey
from .visit import Offer


def survey_to_pin(shipped: Survey | None, records: Records, offer: Offer) -> Survey | None:
    """What the app shipped comes first, then what is pinned. The network only fills a gap.

    The key is chosen in the same order but on its own, so that it outlasts an edition.
    """
    survey = shipped or records.survey() or offer.survey
    if survey is None or not lacks_key(survey):
        return survey
    if (pinned := records.survey()) and pinned.public_key:
        return replace(survey, public_key=pinned.public_key)
    return survey if change(survey, offer) else replace(survey, public_key=offer.public_key)


def change(pinned: Survey, offer: Offer) -> str:
    """How the collector's survey or key differs from the pinned one, if it does."""
    if pinned.shuffler and pinned.public_key and offer.public_key not in ("", pinned.public_key):
        return "The survey's public_key is not the pinned key: someone else could open the reports."
    if offer.survey is None:
        return ""
    theirs, ours = (s.meaning() | {"rounds": s.collection.rounds} for s in (offer.survey, pinned))
    differences = difference(theirs, ours)
    return differences and f"The collector's survey has changed: {differences}."


def lacks_key(survey: Survey) -> bool:
    return survey.shuffler is not None and not survey.public_key


def check_sealable(survey: Survey) -> None:
    """Seal nothing, so that what would fail does so before a key is pinned or privacy is spent."""
    if survey.shuffler and survey.public_key:
        try:
            seal(survey.public_key, b"", b"")
        except ImportError as error:
            raise DeniableError(
                "Reports to a shuffler must be sealed, and the package cryptography cannot be "
                f"loaded ({error}). Run: pip install cryptography"
            ) from error
