"""Finding, by their names, the columns that one question may be spread over."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import takewhile

from deniable.device.cells import fold, yes_or_no
from deniable.survey.expected import Expected

# What pandas, R, Polars and Power Query call a column whose header is blank.
_UNNAMED = re.compile(
    r"|unnamed: \d+|\.\.\.\d+|(?-i:X)\.\d+|_duplicated_\d+|__unnamed__\d+|column\d+", re.IGNORECASE
)
# What follows the question's name, where only survey tools write it so.
_MARKED = re.compile(r" ?\[(.+)\]| ?/ ?(.+)|___(.+)| ?\(choice=(.+)\)")
# The same, where unrelated columns are named so too: `job` is not `job_code` and `job_title`.
_PLAIN = re.compile(r" ?(?:[-:.]|_+) ?(.+)| ?\((.+)\)")
# An option within a longer description, such as a second header row or an SPSS variable label.
_WITHIN = re.compile(
    r"\[(.+?)\].*|.*\[(.+)\]|.*\(choice=(.+)\)|.* - Selected Choice (?:- )?(.+)|.* - (.+)"
    r"|.*[/?:] ?(.+)"
)
# LimeSurvey puts a remark beside each option, and Qualtrics the order in which it was shown.
_ASIDE = re.compile(r".*comment|DO_\d+")
_OTHER = re.compile(
    r"(others?|autres?|otr[oa]s?|outr[oa]s?|altro|anders?|andere[s]?|sonstiges?|その他|其他)(\W.*)?"
    r"|.*please (specify|describe|explain).*|.*(_text|other_?specify)"
)
UNANSWERED = "-99"  # Qualtrics: seen, and left alone.
_TICKS = {"x": True, "☒": True, "●": True, UNANSWERED: False}


@dataclass(frozen=True)
class Part:
    """One of a question's columns."""

    position: int
    option: str = ""  # What its header says that it stands for, if anything.
    label: str | None = None  # The declared label that this is.

    @property
    def is_other(self) -> bool:
        """Whether people could type an answer of their own here."""
        return _OTHER.fullmatch(fold(self.option)) is not None


def read_tick(text: str) -> bool | None:
    """Whether a cell in an option's column says that it is ticked, if it says either."""
    return _TICKS.get(fold(text), yes_or_no(text))


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name.strip()) is not None


def continues(names: Sequence[str], position: int) -> bool:
    """Whether a column's header is blank or repeats the one before, as under a merged cell."""
    name = names[position]
    if not position or is_unnamed(name) or name == names[position - 1]:
        return position > 0
    # R calls its first blank header X, and pandas numbers a repeated one: q, q.1, q.2.
    if [*names[position : position + 2]] == ["X", "X.1"]:
        return True
    stem, _, number = name.rpartition(".")
    start = position - int(number) if number.isdecimal() and len(number) < 6 else -1
    return 0 <= start < position and [*names[start : start + 3]] == [stem, f"{stem}.1", f"{stem}.2"]


def under_one_header(
    first: int, names: Sequence[str], details: Sequence[str], expected: Expected
) -> list[Part]:
    """A column and those that continue it. `details` has what else is said of each column."""
    if is_unnamed(names[first]):
        return [Part(first)]
    later = takewhile(lambda position: continues(names, position), range(first + 1, len(names)))
    run = _parts({position: [details[position]] for position in (first, *later)}, expected)
    # A header may stand over the middle of its options. Then those before it are no other's.
    start = next((p for p in range(first - 1, 0, -1) if not is_unnamed(names[p])), 0)
    before = _parts({position: [details[position]] for position in range(start, first)}, expected)
    if not run[0].label or (before and before[0].label and not is_unnamed(names[start])):
        return run
    return [*takewhile(lambda part: part.label, reversed(before))][::-1] + run


def named_for_options(
    names: Sequence[str], details: Sequence[str], expected: Expected
) -> list[Part]:
    """Columns named like `Question [Option]`, `question/option` or `question___1`."""
    stem = fold(expected.column)
    folded = enumerate(map(fold, names))
    endings = {position: name[len(stem) :] for position, name in folded if name.startswith(stem)}

    def matching(pattern: re.Pattern[str]) -> list[Part]:
        options = {p: _group(pattern, ending) for p, ending in endings.items()}
        written = {p: _as_written(option, names[p]) for p, option in options.items() if option}
        texts = {
            p: [re.sub(r"^_(?=\d+$)", "-", option), details[p]]  # REDCap's way to write -1.
            for p, option in written.items()
            if expected.label(option) or not _ASIDE.fullmatch(option)
        }
        return _parts(texts, expected)

    if len(marked := matching(_MARKED)) > 1:
        return marked
    plain = matching(_PLAIN) if expected.labels else []
    if sum(part.label is not None for part in plain) < 2:
        plain = [part for part in plain if part.option.isdigit() or part.is_other]
    return plain if len(plain) > 1 else []


def is_option_of(stem: str, name: str) -> bool:
    """Whether a column could be one of a question's options. Both names are folded."""
    ending = name[len(stem) :]
    return name.startswith(stem) and bool(_MARKED.fullmatch(ending) or _PLAIN.fullmatch(ending))


def _parts(texts: Mapping[int, Sequence[str]], expected: Expected) -> list[Part]:
    """From what is said of each column. Beside "Train", "Tram/Train" is another option."""
    whole = {expected.label(text) for said in texts.values() for text in said}
    return [_part(position, said, expected, whole) for position, said in texts.items()]


def _part(position: int, texts: Sequence[str], expected: Expected, taken: Set[str | None]) -> Part:
    for text in filter(str.strip, texts):
        # "Other (please specify)" is the label "Other", and "light_rail" is "Light rail".
        shorter = _group(_WITHIN, text), text.partition("(")[0]
        for option in (text, *shorter, text.replace("_", " ")):
            label = expected.label(option) if option else None
            if label is not None and (option == text or label not in taken):
                return Part(position, option.strip(), label)
    return Part(position, texts[0].strip())


def _group(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.fullmatch(text)
    return "".join(match.groups("")).strip() if match else ""


def _as_written(folded: str, name: str) -> str:
    start = name.casefold().rfind(folded)
    written = name[start : start + len(folded)]
    return written if fold(written) == folded else folded
