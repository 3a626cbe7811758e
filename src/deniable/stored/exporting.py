"""From stored reports to a data set with its codebook."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from deniable.device.errors import InvalidValueError, listing
from deniable.render.catalogue import ENGLISH, say
from deniable.reports.data_files import FORMATS
from deniable.reports.dataset import Block, Dataset
from deniable.reports.reader import ReportFile
from deniable.reports.variables import Base64, form_of
from deniable.results.pool import Pool
from deniable.stored.codebook import codebook
from deniable.stored.sources import add_to_pool, source_kind
from deniable.survey.cell_names import named_units, spoken
from deniable.survey.responses import SurveyReports
from deniable.survey.survey import Survey
from deniable.system.connection_strings import without_secrets
from deniable.system.paths import check_output, current_parts, natural_order
from deniable.system.progress import Progress
from deniable.system.storage import PathLike, atomic_output, write_text

_Note: TypeAlias = Callable[[str], None]


@dataclass(frozen=True)
class _Source:
    """A report file or a database. Nothing is read from `batches` until all have been checked."""

    survey: Survey
    batches: Iterator[tuple[SurveyReports, Any]]  # Each with its rows' rounds, if they differ.
    rounds: Sequence[str]
    kept: Sequence[str] = ()
    simulated: bool = False


def export_reports(
    locations: Sequence[str],
    output: Path,
    *,
    survey_id: str | None,
    round: str | None,
    edition: int | None,
    language: str | None,
    base64: bool,
    force: bool,
    note: _Note,
    progress: Progress,
) -> tuple[Dataset, int, Path]:
    """Write both files or neither. Returns what they hold, its rows, and the codebook's path."""
    if (form := FORMATS.get(output.suffix.lower())) is None:
        raise InvalidValueError(
            f"The name {str(output)!r} must end in .csv, .sav (for SPSS) or .dta (for Stata). "
            "Try -o reports.sav."
        )
    parts = [part for location in locations for part in current_parts(location)]
    beside = output.with_name(f"{output.name}.codebook.txt")
    for path in (output, beside):
        check_output(path, parts, force)
    sources = _sources(parts, survey_id, round, edition, note)
    dataset, rows = _dataset(sources, language, base64), 0

    def blocks() -> Iterator[Block]:
        nonlocal rows
        for batch, rounds in (pair for source in sources for pair in source.batches):
            for block in dataset.blocks(batch, rounds, round):
                rows += len(block[0])
                progress(rows, None)
                yield block
        if not rows:
            raise InvalidValueError("There are no reports to export. Collect some first.")

    key = "exchange.title_simulated" if dataset.simulated else "exchange.title"
    with atomic_output(output) as scratch:
        form.write(scratch, say(key, id=dataset.survey.id), dataset.variables, blocks())
        write_text(beside, codebook(dataset, form, output.name, rows))
    return dataset, rows, beside


def _sources(
    parts: Sequence[PathLike],
    survey_id: str | None,
    round: str | None,
    edition: int | None,
    note: _Note,
) -> list[_Source]:
    # As for an estimate, they must belong to one survey and hold no one twice.
    pool, sources = Pool(survey_id=survey_id, round=round), []
    for part in parts:
        if (kind := source_kind(part)) == "tally":
            raise InvalidValueError(
                f"{part}: A tally file has only sums, and no rows to export. Give the report files."
            )
        add_to_pool(pool, part)
        is_file = kind == "reports"
        sources.append(_file(part) if is_file else _database(part, survey_id, round, edition, note))
    sources = _of_one_edition(sources, edition)
    rounds = sorted({name for source in sources for name in source.rounds}, key=natural_order)
    if round is not None and round not in rounds:
        choices = f" Choose from {listing(rounds)}." if rounds else ""
        raise InvalidValueError(f"There are no reports of round {round!r}.{choices}")
    return sources


def _of_one_edition(sources: list[_Source], edition: int | None) -> list[_Source]:
    held = sorted({source.survey.edition for source in sources})
    if edition is None and len(held) > 1:
        raise InvalidValueError(
            f"There are reports of the editions {listing(held)}, and a file holds one edition. "
            f"Take each in turn, as with --edition {held[-1]}."
        )
    if edition not in (None, *held):
        raise InvalidValueError(
            f"There are no reports of edition {edition}. Choose from {listing(held)}."
        )
    return [source for source in sources if edition in (None, source.survey.edition)]


def _file(path: PathLike) -> _Source:
    file = ReportFile(path)
    held = file.header
    return _Source(held.survey, file.batches(held.kept), held.rounds, held.kept, held.simulated)


def _database(
    path: PathLike, survey_id: str | None, round: str | None, edition: int | None, note: _Note
) -> _Source:
    """By the rules of the collector's own export: shuffled afresh, and without small rounds."""
    from deniable.collector import database

    location = os.fspath(path)
    survey, answered = database.rounds_to_export(location, survey_id, round, edition)
    wanted = {name: why for name, why in answered.items() if round in (None, name)}
    least, place = survey.collection.min_respondents, without_secrets(location)
    reasons = []
    for why in dict.fromkeys(filter(None, wanted.values())):
        names = [name for name in wanted if name is not None and wanted[name] == why]
        key = f"exchange.left_out.{why if names else 'all'}"
        reasons.append(say(key, n=len(names), rounds=listing(names, 100), least=least))
    given = [name for name, why in wanted.items() if why is None]
    if reasons and not given:
        raise InvalidValueError(f"{place}: Nothing can be exported. {' '.join(reasons)}")
    for reason in reasons:
        note(f"{place}: {reason}")
    streams = (
        database.stream_submissions(location, survey.id, name, survey.edition) for name in given
    )
    batches = ((batch, None) for stream in streams for batch in stream)
    return _Source(survey, batches, [name for name in answered if name is not None])


def _dataset(sources: Sequence[_Source], language: str | None, base64: bool) -> Dataset:
    survey = sources[0].survey
    if language is not None:
        worded = survey.in_language(language)
        if worded is survey and language.lower() != (survey.language or ENGLISH).lower():
            held = f"They have {listing(survey.translations)}." if survey.translations else ""
            raise InvalidValueError(
                f"These reports carry no translation into {language!r}. "
                f"{held or 'Leave out --language.'}"
            )
        survey = worded
    units = named_units(survey).values()
    return Dataset(
        survey,
        [(Base64 if base64 else form_of(unit))(unit, spoken(survey)) for unit in units],
        tuple(dict.fromkeys(name for source in sources for name in source.kept)),
        any(source.rounds for source in sources),
        any(source.simulated for source in sources),
    )
