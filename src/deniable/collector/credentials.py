"""The tokens and the invitation codes. The database holds only their hashes."""

import hashlib
import hmac
import secrets

from sqlalchemy import Connection, delete, func, insert, select

from deniable.collector import schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.errors import Refusal
from deniable.device.errors import InvalidValueError

_TOKEN = schema.secrets.c.name == "token"
_MAKE_ONE = "Make one with: openssl rand -hex 20"


def hashed(secret: str) -> bytes:
    """A fast hash is enough: whatever is stored was drawn at random from 128 bits or more."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def settle_token(connection: Connection, given: str | None) -> tuple[bytes, str | None]:
    """The hash of the token in force, and the token itself if it was made just now.

    A given token also retires the generated one, which may have been lost or leaked.
    """
    if given:
        connection.execute(delete(schema.secrets).where(_TOKEN))
        return hashed(given), None
    if stored := connection.scalar(select(schema.secrets.c.hash).where(_TOKEN)):
        return stored, None
    token = secrets.token_hex(20)
    connection.execute(insert(schema.secrets).values(name="token", hash=hashed(token)))
    return hashed(token), token


def check_token(token: str | None, name: str) -> None:
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise InvalidValueError(
            f"{name} goes into an HTTP header, so it must be ASCII without spaces. {_MAKE_ONE}"
        )


def checked_shuffler_token(shared: str | None, own: str | None) -> str:
    """The token that a collector and its shuffler share. It must open neither one's page."""
    if not shared:
        raise InvalidValueError(
            "A survey with a shuffler needs DENIABLE_SHUFFLER_TOKEN, a secret that its curator "
            "and the shuffler's operator both set. As the operator, ask the curator for it. "
            f"As the curator, {_MAKE_ONE.lower()}"
        )
    check_token(shared, "DENIABLE_SHUFFLER_TOKEN")
    if shared == own:
        raise InvalidValueError(
            "DENIABLE_TOKEN is yours alone, so it must differ from DENIABLE_SHUFFLER_TOKEN, which "
            f"the other party knows. {_MAKE_ONE}"
        )
    return shared


def require_token(token: str, expected_hash: bytes, name: str) -> None:
    if not hmac.compare_digest(hashed(token), expected_hash):
        raise Refusal("unauthorized", f"This needs {name}. Send Authorization: Bearer TOKEN.")


def invite(connection: Connection, stored: StoredSurvey, count: int) -> list[str]:
    """New invitation codes."""
    if not stored.settings.invitations:
        raise Refusal(
            "no_invitations",
            "Anyone may answer this survey. Add invitations = true to its file and restart.",
        )
    if stored.is_closed(connection, lock=True):
        raise Refusal("survey_closed", "This survey is closed, so an invitation would not work.")
    codes = [secrets.token_hex(16) for _ in range(count)]
    rows = [{"survey": stored.number, "hash": digest} for digest in sorted(map(hashed, codes))]
    connection.execute(insert(schema.invitations), rows)
    return codes


def invitations_made(connection: Connection, stored: StoredSurvey) -> int:
    query = select(func.count()).where(schema.invitations.c.survey == stored.number)
    return connection.execute(query).scalar_one()


def invitation_counts(
    connection: Connection, stored: StoredSurvey, round: int
) -> dict[str, int] | None:
    """Uses are of one round, where each is one respondent, so they say no more than their number.

    A count for one batch, or of the codes used in any round, would narrow down who has answered.
    """
    if not stored.settings.invitations:
        return None
    used = select(func.count()).select_from(schema.redemptions)
    return {
        "made": invitations_made(connection, stored),
        "used": connection.execute(used.filter_by(survey=stored.number, round=round)).scalar_one(),
    }
