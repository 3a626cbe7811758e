"""A survey with every mechanism whose description has version 2, and answers to it."""

from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures" / "unprotected"
SURVEY = FIXTURES / "survey.toml"
EXPOSED = ["tools", "hours", "rent", "comment"]
COMMENT = "More coffee, PLEASE!\n" + "そしてお茶も。" * 25


def table(n):
    """Each batch of rows brings new rents and comments, and repeats some earlier ones."""

    def column(values):
        return [values[row % len(values)] for row in range(n)]

    return {
        "boss": column([True, False, False]),
        "income": column([18_000.0, 42_000.0, None, 90_000.0, 0.0]),
        "tools": column(["Saw;Drill", "Saw", "", "Nuts, bolts"]),
        "hours": column([37.5, 0.1, 80.0, None, 37.5]),
        "rent": [500 + row // 3 * 0.01 for row in range(n)],
        "comment": [["Fine", "Fine", None, COMMENT, f"No. {row}"][row % 5] for row in range(n)],
    }
