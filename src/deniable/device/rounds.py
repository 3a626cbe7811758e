"""Calendar rounds, in UTC. A round's number is the ordinal of its first day.

An app with a bundle imports this at every launch, so it imports next to nothing.
"""

from datetime import date

DAY = 86_400
MOST_IN_A_YEAR = {"daily": 366, "weekly": 53, "monthly": 12}
CALENDAR = tuple(MOST_IN_A_YEAR)

_EPOCH = date(1970, 1, 1).toordinal()


def round_at(kind: str, seconds: float) -> int:
    """The round that holds this Unix time."""
    day = date.fromordinal(_EPOCH + int(seconds // DAY))
    return day.toordinal() - {"daily": 0, "weekly": day.weekday(), "monthly": day.day - 1}[kind]


def round_start(number: int) -> int:
    """In Unix seconds."""
    return (number - _EPOCH) * DAY


def round_after(kind: str, number: int) -> int:
    longest = {"daily": 1, "weekly": 7, "monthly": 31}[kind]
    return round_at(kind, round_start(number + longest))


def name_of_round(kind: str, number: int) -> str:
    """As in 2027-01-18, 2027-W03 or 2027-01. Names sort as their rounds do."""
    day = date.fromordinal(number)
    if kind == "weekly":
        year, week, _ = day.isocalendar()
        return f"{year:04}-W{week:02}"
    return day.isoformat()[: 10 if kind == "daily" else 7]


def number_of_round(kind: str, name: str) -> int | None:
    """`None` unless this is exactly the name of a round of that kind."""
    try:
        number = date.fromisoformat(f"{name}-01" if kind == "monthly" else name).toordinal()
    except ValueError:
        return None
    return number if name_of_round(kind, number) == name else None
