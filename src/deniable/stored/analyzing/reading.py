"""The columns that an analysis needs, from a table, a report file or a database."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from deniable.analysis.answers import is_reported
from deniable.analysis.data import CellError, Data
from deniable.bulk.columns import Column
from deniable.device.cells import cell_text, is_missing_marker
from deniable.device.domains.numbers import Range
from deniable.device.errors import InvalidValueError
from deniable.results.shuffled import Shuffled
from deniable.stored import relabelling
from deniable.stored.analyzing.assigning import Arms, designs_by_column, row_designs
from deniable.stored.analyzing.request import Request
from deniable.stored.relabelling import code_key
from deniable.stored.sources import holds_reports, read_reports
from deniable.survey.value_labels import Labels, Replacements
from deniable.tables import OpenTable, ReadOptions, display_name, open_table
from deniable.tables.advice import with_flags
from deniable.tables.answer_log import markers_note, words_in

_Relabel: TypeAlias = Callable[[str, Labels, Column], Replacements]
_Places: TypeAlias = list[tuple[int, Callable[[int], str]]]  # Each batch's rows, and its `place`.


@dataclass(frozen=True)
class Source:
    """`data` and `designs`, by column, are as `dn.analysis` takes them."""

    file: str
    data: Any
    designs: dict[str, Any]
    cells: Mapping[str, Column] = field(default_factory=dict)  # As a table has them.
    places: _Places = field(default_factory=list)

    def design(self, name: str) -> Any:
        return self.designs.get(_holder(name, self.designs))

    def has_design(self, name: str) -> bool:
        """Whether a flag or the reports say how this column was asked."""
        return self.design(name) is not None or is_reported(Data(self.data), name)

    def is_number(self, name: str) -> bool:
        """Whether this is a survey's number question."""
        data = Data(self.data)
        own = None if "." in name and name not in data.names else data.mechanism(name)
        return own is not None and isinstance(own.spec.domain, Range)

    @property
    def simulated(self) -> bool:
        return bool(getattr(self.data, "simulated", False))

    @property
    def shuffled(self) -> Shuffled | None:
        survey = getattr(self.data, "survey", None)
        return survey and Shuffled.of(survey, [len(self.data)])

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Turn a bad cell's position into its line and value, for the person who has the file."""
        try:
            yield
        except CellError as error:
            row, name = error.position, error.column
            for rows, place in self.places:
                if row < rows:
                    cell = self.cells[name][error.position]
                    shown = "" if cell is None else f" ({cell_text(cell)[:60]!r})"
                    where = f"{display_name(self.file)}, {place(row)}, column {name!r}{shown}"
                    raise InvalidValueError(f"{where}: {with_flags(error.problem)}") from None
                row -= rows
            raise  # Reports come in no batches, and have no lines.


def read_source(
    file: str, options: ReadOptions, request: Request, note: Callable[[str], None]
) -> Source:
    designs = designs_by_column(request)
    cells: dict[str, Column] = {}
    places: _Places = []
    data: Any
    if holds_reports(file):
        if request.yes or request.no or request.missing:
            raise InvalidValueError("Reports need no --yes, --no or --missing. Leave them out.")
        data = read_reports(
            file, survey_id=request.survey_id, round=request.round, edition=request.edition
        )
    elif request.survey_id is not None or request.round is not None:
        raise InvalidValueError(f"--survey and --round are for reports, and {file} is a table.")
    elif request.edition is not None:
        raise InvalidValueError(f"--edition is for reports, and {file} is a table.")
    elif lacking := [name for name in request.traits if _holder(name, designs) not in designs]:
        raise InvalidValueError(
            f"Say how {lacking[0]!r} was randomized, as in --design {lacking[0]}=warner:p=0.7. "
            "A design that names no column is the outcome's."
        )
    else:
        names = list(dict.fromkeys(_holder(name, designs) for name in request.columns))
        with open_table(file, names, options, note) as table:
            cells, places = _read_whole(table, names, partial(_relabelled, request, designs))
        data = dict(cells)
        for name in designs or [request.outcome]:
            codes = (request.yes, request.no) if _is_yes_no(designs.get(name, {})) else ((), ())
            data[name] = _recoded(cells[name], *codes, request.missing)
            absent = data[name].map(lambda cell: isinstance(cell, str) and is_missing_marker(cell))
            if words := words_in(cells[name], np.array(absent.values, bool)[absent.indices]):
                table.note(markers_note(words))
        if (request.yes or request.no) and designs and not any(map(_is_yes_no, designs.values())):
            raise InvalidValueError("--yes and --no are for a yes/no design. Leave them out.")
    chosen = {name: row_designs(data, request.arm, arms) for name, arms in designs.items()}
    return Source(file, data, chosen, cells, places)


def _holder(name: str, designs: Mapping[str, Any]) -> str:
    """The column itself, or "job" for "job.Sales" if that has the design."""
    whole = name.rpartition(".")[0]
    return whole if whole in designs and name not in designs else name


def _is_yes_no(arms: Arms) -> bool:
    return all(design.decoder.categories.are_yes_no for design in arms.values())


def _relabelled(
    request: Request, designs: Mapping[str, Arms], name: str, labels: Labels, codes: Column
) -> Replacements:
    """What stands for each code of an SPSS or Stata column."""
    if not _is_yes_no(arms := designs.get(name, {})):
        categories = [cell_text(label) for each in arms.values() for label in each.categories]
        return relabelling.as_named(labels, [*categories, *request.missing], labels)
    is_amount = request.mean or request.correlate is not None or request.kind != "logit"
    if arms or (name == request.outcome and not is_amount):
        return relabelling.as_answer(labels, [*request.yes, *request.no, *request.missing])
    if name == request.arm:
        return relabelling.as_named(labels, [x for each in designs.values() for x in each], labels)
    if name in (request.outcome, request.correlate, request.weights, request.size):
        return relabelling.as_number(labels)
    return relabelling.as_term(labels, codes) if name in request.predictors else labels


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
