"""From a file of true answers to a report file, here or on a cluster."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from deniable.bulk.randomness import RandomSource
from deniable.device.errors import InvalidValueError
from deniable.device.memory import Memory
from deniable.mechanisms.repeated import round_name
from deniable.reports.randomizing import Randomizer, publish, refuse_reports, refuse_to_replace
from deniable.survey.mixing import refuse_links
from deniable.survey.responses import needs_memory, round_of
from deniable.survey.survey import Survey
from deniable.system.paths import expand, protect_inputs
from deniable.system.progress import Progress
from deniable.tables import ReadOptions, display_name
from deniable.tables.answers import prepared_batches


def randomize_file(
    file: str,
    options: ReadOptions,
    survey_file: Path,
    output: Path,
    *,
    keep: Sequence[str],
    force: bool,
    insecure_seed: int | None,
    scheduler: str | None,
    memory: Path | None,
    respondent: str | None,
    round: str | None,
    lifetime_budget: float | None,
    note: Callable[[str], None],
    progress: Progress,
) -> tuple[Survey, int]:
    """Write the report file. Returns the survey, and the number of people."""
    if str(output) == "-":
        raise InvalidValueError(
            "Reports are not written to standard output, where a later bad answer could not take "
            "them back. Try -o reports.parquet."
        )
    parts = expand(file)
    protect_inputs(output, [*parts, survey_file, memory])
    refuse_reports(parts)
    survey = Survey.load(survey_file)
    refuse_to_replace(output, force)
    source = RandomSource(insecure_seed)
    if scheduler is not None and memory is not None:
        raise InvalidValueError("A memory is a file on one machine. Leave out --scheduler.")
    if survey.shuffler:  # Before a memory's file is made.
        refuse_links(keep, (memory, respondent, lifetime_budget) != (None, None, None))
    opened = _memory(survey, memory, respondent, lifetime_budget)
    named = round_of(survey, round) if opened is None else round_name(round)
    randomizer = Randomizer(survey, keep, named, opened, respondent)
    if scheduler is None:
        others = randomizer.other_columns
        batches = prepared_batches(file, survey.questions, options, keep=others, note=note)
        pieces = randomizer.pieces(batches, source, display_name(file))
    else:
        from deniable.cluster.answers import randomized_pieces

        pieces = randomized_pieces(scheduler, file, randomizer, insecure_seed, options, note)
    with closing(pieces):
        rows = publish(
            pieces, survey, output, force, source, lambda text: note(f"Warning: {text}"), progress
        )
    return survey, rows


def _memory(
    survey: Survey, memory: Path | None, respondent: str | None, budget: float | None
) -> Memory | None:
    """From what was said about asking the same people again, which may be nothing."""
    if memory is not None and respondent is not None:
        return Memory(memory, lifetime_budget=math.inf if budget is None else budget)
    example = "--memory memory.sqlite3 --respondent COLUMN"
    if needs_memory(survey):
        raise InvalidValueError(
            "This survey has a repeated question, so each person's noise must be remembered "
            f"from round to round. Add {example}, with the column that says who is who."
        )
    if (memory, respondent, budget) != (None, None, None):
        raise InvalidValueError(f"Keeping count of what each person spends takes both {example}.")
    return None
