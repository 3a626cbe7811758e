"""The plan that `deniable plan` was asked for: of accuracy, or of a classic design's power."""

from pathlib import Path
from typing import Any

from deniable.analysis.power import power as power_of
from deniable.analysis.power import sample_size
from deniable.designs import exposure, yes_no_design
from deniable.device.errors import InvalidValueError
from deniable.planning.crowd import plan_crowd
from deniable.planning.plans import plan
from deniable.render.catalogue import say
from deniable.render.epsilon import epsilon_meaning, json_epsilon
from deniable.render.tables import Printout, Table
from deniable.survey.survey import Survey


def requested_plan(
    survey: Path | None,
    test: dict[str, Any],
    categories: str | None,
    crowd: int | None,
    **accuracy: Any,
) -> Any:
    """`test` has the keywords of `_power_plan`, and `accuracy` those of `plan`."""
    if [survey, categories, test["design"]].count(None) != 2:
        raise InvalidValueError(
            "Give one of --categories, a survey file and --design. "
            "Try: deniable plan --categories 14 --epsilon 2 --margin 0.02"
        )
    if test["design"] is not None:
        others = [crowd, *(accuracy[key] for key in ("epsilon", "margin", "max_bits", "change"))]
        if any(value is not None for value in others):
            raise InvalidValueError(
                "--design goes with --prevalence, and --respondents or --power."
            )
        return _power_plan(accuracy["respondents"], **test)
    if test["prevalence"] is not None or test["power"] is not None:
        raise InvalidValueError('--prevalence and --power need --design, such as "warner:p=0.7".')
    subject: int | Path
    try:
        subject = int(categories or "")
    except ValueError:
        if survey is None and not Path(str(categories)).exists():
            raise InvalidValueError(
                f"--categories takes a number, such as 14, or a survey file; got {categories!r}."
            ) from None
        subject = survey or Path(str(categories))
    if crowd is not None:
        return plan_crowd(subject, crowd, **accuracy)
    return plan(subject if isinstance(subject, int) else Survey.load(subject), **accuracy)


def _power_plan(respondents: int | None, design: str, power: float | None, **test: Any) -> Printout:
    """The power of `respondents` answers, or the number of answers that `power` takes."""
    if test["prevalence"] is None or None not in (respondents, power):
        raise InvalidValueError(
            "With a design, give the prevalence that you expect, and respondents or power but "
            "not both. Try --prevalence 0.1 --power 0.8."
        )
    parsed = yes_no_design(design)
    if respondents is None:
        respondents = sample_size(parsed, power=0.8 if power is None else power, **test)
    power = power_of(parsed, n=respondents, **test)
    row = {
        "design": design,
        "epsilon": json_epsilon(parsed.epsilon),
        "respondents": respondents,
        "power": power,
        **test,
    }
    result = say(
        "plan.power",
        respondents=respondents,
        power=f"{power:.4f}",
        alternative=test["alternative"],
        **{key: f"{test[key]:g}" for key in ("prevalence", "null", "alpha")},
    )
    privacy = exposure(parsed) or epsilon_meaning(parsed.epsilon)
    return Printout(row, [row], [Table(design, notes=[result]), Table("", notes=[privacy])])
