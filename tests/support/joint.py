"""A survey with joint tables, and people whose answers go together."""

import json

import numpy as np
from support.surveys import parse_survey

QUESTIONS = """
[questions.sex]
categories = ["Female", "Male"]
[questions.job]
categories = [1, 2, 3, 4]
labels = ["Care", "Sales", "Craft", "Farming"]
[questions.smokes]
type = "yes-no"
[questions.age]
type = "number"
bins = [18, 30, 50, 90]
"""
SITE = '[questions.site]\ncategories = ["North", "South"]\nprotect = false\n'


def text(tables="pairs", ask=None, epsilon=2, more=""):
    """`more` is further questions, such as `SITE`."""
    asked = f'ask = "{ask}"\n' if ask else ""
    head = f'id = "joint"\nepsilon = {epsilon}\ntables = {json.dumps(tables)}\n{asked}'
    return head + QUESTIONS + more


def survey(*arguments, **options):
    return parse_survey(text(*arguments, **options))


def answers(n, seed=0):
    """Job goes with sex, and smoking with job. Age and site go with nothing."""
    random = np.random.default_rng(seed)
    is_male = random.random(n) < 0.6
    men, women = (random.choice(4, n, p=p) for p in ([0.1, 0.3, 0.5, 0.1], [0.6, 0.3, 0.1, 0]))
    job = 1 + np.where(is_male, men, women)
    return {
        "sex": np.where(is_male, "Male", "Female"),
        "job": job,
        "smokes": random.random(n) < 0.12 * job,
        "age": random.integers(18, 70, n),
        "site": random.choice(["North", "South"], n),
    }
