"""From a table of reports that were randomized elsewhere to a report file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from deniable.device.errors import InvalidValueError
from deniable.mechanisms.repeated import round_name
from deniable.reports.importing import Importer
from deniable.reports.randomizing import refuse_reports
from deniable.reports.writer import ReportWriter
from deniable.survey.survey import Survey
from deniable.system.paths import check_output, expand
from deniable.system.progress import Progress
from deniable.tables import ReadOptions, open_table


def import_file(
    file: str,
    options: ReadOptions,
    survey_file: Path,
    output: Path,
    *,
    keep: Sequence[str],
    round: str | None,
    drop_incomplete: bool,
    force: bool,
    note: Callable[[str], None],
    progress: Progress,
) -> tuple[Survey, int]:
    """Write the report file. Returns the survey, and the number of people."""
    parts = expand(file)
    check_output(output, [*parts, survey_file], force)
    refuse_reports(parts)
    survey = Survey.load(survey_file)
    if survey.shuffler:
        raise InvalidValueError(
            f"{survey_file} has [shuffler], and imported rows are linked: nothing shows that they "
            "were mixed, so its central epsilon would be false. Collect through `deniable "
            "shuffle`, or give true answers to `deniable randomize`."
        )
    importer = Importer(survey, keep, None if round is None else round_name(round), options.as_is)
    with (
        open_table(file, importer.columns, options, note, expected=importer.expected) as table,
        ReportWriter(output, survey) as writer,
    ):
        for batch in table:
            for submissions in importer.submissions(batch):
                writer.write(submissions)
            progress(writer.rows, batch.progress)
        if not drop_incomplete:
            importer.require_complete(table.name)
        if not writer.rows:
            raise InvalidValueError(
                f"{table.name}: No row has a whole submission. Check that it is the right table."
            )
    for message in importer.notes():
        note(message)
    return survey, writer.rows
