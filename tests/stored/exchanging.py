"""A questionnaire with every form of report, for the tests of `import` and `export`."""

import numpy as np
from support.surveys import parse_survey

import deniable as dn

STAFF = """
id = "staff"
title = "Life at work"

[questions.bullied]
text = "Were you bullied?"
column = "Q1"
design = "forced-response:truth=2/3,yes=1/4,no=1/12"

[questions.support]
text = "How well were you supported?"
categories = [-1, 0, 1]
labels = ["Badly", "Somewhat", "Well"]
show_if = { bullied = [true] }
missing = "Not asked"
mechanism = "randomized-response"
epsilon = 2

[questions.team]
categories = ["Sales", "営業", "=1+1"]
protect = false

[questions.job]
text = "What do you do?"
categories = ["Sales", "Farm work", "Tech"]
mechanism = "unary"
epsilon = 2

[questions.subset]
categories = 12
mechanism = "subset"
epsilon = 1.5

[questions.projective]
categories = 7
mechanism = "projective"
epsilon = 2

[questions.hashed]
categories = 10
mechanism = "local-hashing"
epsilon = 2

[questions.tools]
type = "multi"
categories = ["saw", "axe", "awl"]
epsilon = 2

[questions.hours]
type = "number"
bins = [0, 20, 35, 80]
mechanism = "randomized-response"
epsilon = 2

[questions.age]
type = "number"
low = 18
high = 90
epsilon = 2

[questions.balance]
type = "number"
low = -50
high = 20
missing = "No answer"
epsilon = 2

[questions.pay]
type = "number"
scale = "log"
low = 10
high = 1000
epsilon = 2

[questions.bonus]
type = "number"
scale = "log"
low = 10
high = 1000
missing = "None"
epsilon = 2

[questions.word]
type = "text"
max_length = 2
alphabet = "ab"
epsilon = 2

[questions.sites]
type = "multi"
categories = ["North", "South"]
protect = false

[questions.years]
type = "number"
low = 0
high = 50
missing = "No answer"
protect = false

[questions.remark]
type = "text"
max_length = 30
missing = "No remark"
protect = false

[translations.de]
questions.support.text = "Wie gut wurden Sie unterstützt?"
questions.support.labels = ["Schlecht", "Etwas", "Gut"]
"""
_CHOICES = {
    "Q1": [True, False, False],
    "support": [-1, 0, 1, 1],
    "team": ["Sales", "営業", "=1+1"],
    "job": ["Sales", "Farm work", "Tech", "Tech"],
    "subset": range(5),
    "projective": range(5),
    "hashed": range(5),
    "tools": ["saw", "saw; axe", ""],
    "hours": [10, 20, 40.5],
    "age": [18, 30, 77.5],
    "balance": [-40, 3, None],
    "pay": [10, 55, 900],
    "bonus": [10, 55, None],
    "word": ["a", "ab"],
    "sites": ["North", "North; South", ""],
    "years": [0, 2.5, 40, None],
    "remark": ["=cmd()", "007", "très bien,\nmerci", None],
}


def staff_answers(rows):
    rng = np.random.default_rng(0)
    return {
        name: [choices[place] for place in rng.integers(len(choices), size=rows)]
        for name, choices in _CHOICES.items()
    }


def staff_reports(rows, text=STAFF):
    """Seeded reports, without the mark of simulated ones."""
    reports = parse_survey(text).randomize(staff_answers(rows), insecure_seed=1)
    unmarked = {
        name: dn.Reports.from_bytes(r.mechanism, r.data) for name, r in reports.by_question.items()
    }
    return type(reports)(reports.survey, rows, unmarked, reports.drawn)


ASK_ONE = STAFF.replace("show_if = { bullied = [true] }\n", "").replace("\n", '\nask = "one"\n', 1)
