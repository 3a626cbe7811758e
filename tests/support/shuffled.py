"""A small survey with a shuffler, and answers to it."""

from functools import cache

import numpy as np
from support.surveys import parse_survey

TOML = """
id = "work"
min_respondents = 5
tables = [["team", "bullied"]]
{top}
[shuffler]
epsilon = {epsilon}
crowd = 100
[questions.team]
categories = ["Care", "Office"]
[questions.bullied]
type = "yes-no"
[questions.ill]
type = "yes-no"
[questions.left]
type = "yes-no"
[questions.hours]
type = "number"
low = 0
high = 60
"""


def toml(top="", epsilon=4):
    return TOML.format(top=top, epsilon=epsilon)


@cache
def survey(top="", epsilon=4):
    return parse_survey(toml(top, epsilon))


def answers(n):
    """Everyone gives `ill` and `left` the same answer, and the table is sorted by it."""
    row = np.arange(n)
    team, first_half = np.where(row % 2, "Care", "Office"), row < n // 2
    more = {"ill": first_half, "left": first_half, "hours": row % 60}
    return {"team": team, "bullied": row % 4 == 1, **more}
