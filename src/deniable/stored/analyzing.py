"""Survey statistics for the randomized answers in a table, a report file or a database."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from deniable.analysis import logit, prevalence
from deniable.analysis.data import CellError, Data
from deniable.bulk.columns import Column
from deniable.bulk.groups import group_text
from deniable.designs import parse_design
from deniable.device.cells import cell_text, fold, is_missing_marker, parse_number
from deniable.device.errors import InvalidValueError, listing, printable
from deniable.estimation.estimate import Estimate
from deniable.estimation.intervals import check_confidence
from deniable.mechanisms.randomized_response import RandomizedResponse
from deniable.results.groups import Finding
from deniable.results.model import Results
from deniable.stored import relabelling
from deniable.stored.relabelling import code_key
from deniable.stored.sources import holds_reports, read_reports
from deniable.survey.value_labels import Labels, Replacements
from deniable.tables import OpenTable, ReadOptions, display_name, open_table
from deniable.tables.advice import with_flags
from deniable.tables.answer_log import markers_note, words_in

_Relabel: TypeAlias = Callable[[str, Labels, Column], Replacements]
_Places: TypeAlias = list[tuple[int, Callable[[int], str]]]  # Each batch's rows, and its `place`.


@dataclass(frozen=True, repr=False)
class Analysis:
    """Groups or a regression. Their JSON adds to the results for all rows, if that is wanted."""

    text: str
    question: str
    overall: Callable[[], Estimate]
    parts: dict[str, Any]  # The rest of the question's `Finding`.
    terms: list[dict[str, Any]] | None = None  # A regression's, which are its CSV.

    def to_dict(self) -> dict[str, Any]:
        return self._results().to_dict()

    def as_rows(self) -> list[dict[str, Any]]:
        return self.terms or self._results().as_rows()

    def __repr__(self) -> str:
        return self.text

    def _results(self) -> Results:
        with warnings.catch_warnings(action="ignore"):  # The analysis itself has given them.
            return Results({self.question: Finding(self.overall(), **self.parts)})


def analyze_file(
    file: str,
    options: ReadOptions,
    *,
    survey_id: str | None,
    round: str | None,
    answer: str | None,
    yes: Sequence[str],
    no: Sequence[str],
    missing: Sequence[str],
    design: Sequence[str],
    arm: str | None,
    by: Sequence[str],
    formula: str | None,
    cov: str | None,
    population: str | None,
    confidence: float,
    note: Callable[[str], None],
    **sampling: str | None,
) -> Results | Analysis:
    """`yes`, `no` and `missing` are codes. `sampling` names weights, strata and clusters."""
    check_confidence(confidence)
    if formula is None and cov is not None:
        raise InvalidValueError("--cov is for a regression. Add --formula, or leave it out.")
    if formula is not None and (by or population is not None):
        raise InvalidValueError(
            "--formula does not go with --by or --population. Make the group a term of the "
            "formula, and give the sample's --weights."
        )
    predictors: Sequence[str] = ()
    if formula is not None:
        formula, answer, predictors = _parsed(formula, answer)
    if answer is None:
        raise InvalidValueError("Say which column has the answers, with --answer COLUMN.")
    designs = _designs_by_arm(design, arm)
    size = _size(population)

    def relabel(name: str, labels: Labels, codes: Column) -> Replacements:
        if name == answer:
            return relabelling.as_answer(labels, [*yes, *no, *missing])
        if name == arm:
            return relabelling.as_named(labels, designs, labels)
        if name in (sampling.get("weights"), size):
            return relabelling.as_number(labels)
        return relabelling.as_term(labels, codes) if name in predictors else labels

    columns: dict[str, Column] = {}
    places: _Places = []
    data: Any
    if holds_reports(file):
        if yes or no or missing:
            raise InvalidValueError("Reports need no --yes, --no or --missing. Leave them out.")
        data = read_reports(file, survey_id=survey_id, round=round)
    elif survey_id is not None or round is not None:
        raise InvalidValueError(f"--survey and --round are for reports, and {file} is a table.")
    else:
        given = [answer, *predictors, arm, *sampling.values(), size, *by]
        names = list(dict.fromkeys(name for name in given if isinstance(name, str)))
        with open_table(file, names, options, note) as table:
            columns, places = _read_whole(table, names, relabel)
        data = columns | {answer: _recoded(columns[answer], yes, no, missing)}
        absent = data[answer].map(lambda cell: isinstance(cell, str) and is_missing_marker(cell))
        if words := words_in(columns[answer], np.array(absent.values, bool)[absent.indices]):
            table.note(markers_note(words))

    @_locating_errors(file, columns, places)
    def shares(**more: Any) -> Any:
        more |= {"population": size, "confidence": confidence, **sampling}
        return prevalence(data, answer, chosen, **more)

    with _locating_errors(file, columns, places):
        chosen = designs.get("") if arm is None else _row_designs(data, arm, designs)
        if formula is not None:
            fit = logit(formula, data, chosen, cov=cov or "hessian", **sampling)
            return _regression(fit, answer, shares, 1 - confidence)
    if not by:
        return Results({answer: Finding(shares())})
    groups = shares(by=by)
    parts = {
        "notes": groups.notes,
        "by": ", ".join(by),
        "groups": {group_text(label): estimate for label, estimate in groups.items()},
        "more": {"test": groups.test and asdict(groups.test)},
    }
    return Analysis(repr(groups), answer, shares, parts)


def _parsed(text: str, answer: str | None) -> tuple[str, str, Sequence[str]]:
    """The whole formula, its answer and its other columns. Its left side may be in --answer."""
    from deniable.analysis.formulas import Formula

    terms = text.strip().removeprefix("~")
    parsed = Formula(text if answer is None or "~" in terms else f"`{answer}` ~ {terms.strip()}")
    if answer not in (None, parsed.answer):
        raise InvalidValueError(
            f"--answer is {answer!r}, but the formula is about {parsed.answer!r}. Give one of them."
        )
    return parsed.text, parsed.answer, parsed.columns


def _size(population: str | None) -> float | str | None:
    """A number of people, such as 10777 or 10,777, or else a column's name."""
    number = None if population is None else parse_number(population, ".")
    return float(number) if isinstance(number, Decimal) else population


def _regression(fit: Any, question: str, overall: Callable[[], Estimate], alpha: float) -> Analysis:
    bounds = fit.conf_int(alpha)
    terms = [
        {
            "term": term,
            "coefficient": fit.params[term],
            "standard_error": fit.bse[term],
            "low": bounds.loc[term, 0],
            "high": bounds.loc[term, 1],
            "p_value": fit.pvalues[term],
        }
        for term in fit.params.index
    ]
    regression = {
        "formula": fit.terms.formula.text,
        "n": fit.nobs,
        "log_likelihood": fit.llf,
        "covariance": fit.cov_type,
        "terms": terms,
        "notes": list(fit.notes),
    }
    text = "\n".join(map(printable, str(fit.summary(alpha=alpha)).splitlines()))
    return Analysis(text, question, overall, {"more": {"regression": regression}}, terms)


def _read_whole(
    table: OpenTable, names: Sequence[str], relabel: _Relabel
) -> tuple[dict[str, Column], _Places]:
    """No batch is kept, since its cells can take many times the room of its columns."""
    parts: dict[str, list[Column]] = {name: [] for name in names}
    places, labels = [], {}
    for batch in table:
        places.append((len(batch), batch.place))
        for name in names:
            if coded := batch.coded(name):
                labels[name] = coded.labels
            parts[name].append(coded.claim() if coded else batch.column(name))
    columns = {name: _joined(parts.pop(name)) for name in names}
    for name, each in labels.items():
        columns[name] = each.applied(columns[name], relabel(name, each.distinct, columns[name]))
    return columns, places


def _joined(parts: Sequence[Column]) -> Column:
    if all(part.indices is None for part in parts):
        return Column(np.concatenate([part.values for part in parts]))
    places: dict[object, int] = {}
    indices = []
    for part in parts:
        values, codes = part.dictionary()
        texts = (str(value) if isinstance(value, list | dict) else value for value in values)
        indices.append(np.array([places.setdefault(text, len(places)) for text in texts])[codes])
    return Column(list(places), np.concatenate(indices), decimal=parts[-1].decimal)


@contextmanager
def _locating_errors(file: str, columns: Mapping[str, Column], places: _Places) -> Iterator[None]:
    """Turn a bad cell's position into its line and value, for the person who has the file."""
    try:
        yield
    except CellError as error:
        row = error.position
        for rows, place in places:
            if row < rows:
                cell = columns[error.column][error.position]
                shown = "" if cell is None else f" ({cell_text(cell)[:60]!r})"
                where = f"{display_name(file)}, {place(row)}, column {error.column!r}"
                raise InvalidValueError(f"{where}{shown}: {with_flags(error.problem)}") from None
            row -= rows
        raise  # Reports come in no batches, and have no lines.


def _designs_by_arm(texts: Sequence[str], arm: str | None) -> dict[str, RandomizedResponse]:
    """Read texts such as "A=warner:p=0.7". Without arms, the one design has the label ""."""
    labelled = ["=" in text.partition(":")[0] for text in texts]
    if arm is None and len(texts) <= 1 and not any(labelled):
        return {"": parse_design(texts[0])} if texts else {}
    pairs = [text.partition("=") for text in texts]
    if arm is None or not texts or not all(labelled):
        raise InvalidValueError(
            "Give one --design, written like warner:p=0.7, or else --arm and a design for each "
            "arm, as in --arm form --design A=warner:p=0.7 --design B=direct."
        )
    designs = {fold(label): parse_design(text) for label, _, text in pairs}
    if len(designs) < len(texts):
        raise InvalidValueError("Two designs are given for one arm. Remove one.")
    return designs


def _row_designs(data: Any, arm: str, designs: Mapping[str, RandomizedResponse]) -> Column:
    """Each row's design, by the label of its arm."""
    arms = Data(data).groups(arm, "arm")
    labels = [fold(group_text(label)) for label in arms.labels]
    if unknown := [label for label in designs if label not in labels]:
        raise InvalidValueError(
            f"No row has the arm {unknown[0]!r}. Column {arm!r} has {listing(labels)}."
        )
    return Column([*map(designs.get, labels), None], arms.codes)


def _recoded(
    cells: Column, yes: Sequence[str], no: Sequence[str], missing: Sequence[str]
) -> Column:
    """The cells, with the codes that were declared replaced by what they mean."""
    if bool(yes) != bool(no):
        raise InvalidValueError("Give both --yes and --no, as in --yes 1 --no 2.")
    declared = ((yes, True), (no, False), (missing, None))
    pairs = {(code_key(code), meaning) for codes, meaning in declared for code in codes}
    meanings = dict(pairs)
    if len(meanings) < len(pairs):
        raise InvalidValueError("--yes, --no and --missing must be given different codes.")

    def meaning(cell: Any) -> Any:
        if cell is None:
            return None
        if code_key(cell) in meanings:
            return meanings[code_key(cell)]
        # Once codes are declared, no other cell may pass for yes or no, as a 0 otherwise would.
        return "undeclared" if yes and not is_missing_marker(cell) else cell

    return cells.map(meaning) if meanings else cells
