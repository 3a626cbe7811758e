"""`deniable plan`."""

from pathlib import Path
from typing import Annotated

import typer

from deniable.cli.flags import Keywords, flag, gathering
from deniable.cli.output import Format, FormatOption, print_result

_POWER = "Power of a classic design"


@gathering(
    "accuracy",
    flag("categories", str, "The number of categories; 2 for yes/no.", "K"),
    flag("epsilon", float, "Each person's privacy loss."),
    flag("respondents", int, "How many people answer."),
    flag("margin", float, "Half an interval's width: 0.02 is ±2 points."),
    flag("change", float, "A change to see between two rounds: 0.02 is 2 points."),
    flag("crowd", int, "Compare with a shuffler that mixes at least this many people."),
    flag("confidence", float, "Of the intervals.", default=0.95),
    flag("max_bits", int, "The longest report allowed."),
)
@gathering(
    "test",
    flag("design", str, 'Such as "warner:p=0.7".', panel=_POWER),
    flag("prevalence", float, "The share that you expect.", panel=_POWER),
    flag("null", float, "The share to tell it from.", panel=_POWER, default=0.0),
    flag("power", float, "The power wanted, 0.8 by default.", panel=_POWER),
    flag("alpha", float, "The test's level.", panel=_POWER, default=0.05),
    flag("alternative", str, "two-sided or one-sided.", panel=_POWER, default="two-sided"),
)
def command(
    accuracy: Keywords,
    test: Keywords,
    survey: Annotated[
        Path | None, typer.Argument(help="A survey file, to plan each question and table.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Find the third of epsilon, respondents and margin, and compare mechanisms."""
    from deniable.planning.plan_request import requested_plan

    print_result(requested_plan(survey, test, **accuracy), form)
