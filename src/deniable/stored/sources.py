"""Reading reports from wherever they are stored: files, folders and collectors' databases."""

import os
from typing import Literal, TypeAlias

from deniable.device.errors import InvalidValueError
from deniable.mechanisms.reports import Reports
from deniable.mechanisms.tally import Tally
from deniable.reports.reader import ReportFile
from deniable.results.pool import Pool, require_survey
from deniable.survey.loading import PARQUET_MAGIC, SQLITE_MAGIC, report_file_header
from deniable.survey.responses import SurveyReports
from deniable.system import storage
from deniable.system.connection_strings import is_connection_string, split_url, without_secrets
from deniable.system.encodings import is_json_object
from deniable.system.storage import PathLike

Source: TypeAlias = PathLike | SurveyReports | Reports | Tally


def read_reports(
    path: PathLike,
    *,
    survey_id: str | None = None,
    round: str | int | None = None,
    edition: int | None = None,
) -> SurveyReports:
    """The submissions in a report file, or in a collector's SQLite file or PostgreSQL URL.

    `survey_id` picks one of a database's surveys, `round` one round and `edition` one edition.
    """
    round = None if round is None else str(round)
    if os.path.isdir(path):
        raise InvalidValueError(
            f"{path} is a folder. Read its files one by one, or add them all up with "
            "deniable.cluster.aggregate or `deniable estimate`."
        )
    kind = source_kind(path)
    if kind == "database":
        from deniable.collector import database

        return database.read_submissions(os.fspath(path), survey_id, round, edition)
    if kind == "tally":
        raise InvalidValueError(f"{path} is not a report file. For a tally file, use Tally.load.")
    file = ReportFile(path)
    require_survey(path, file.header.survey, survey_id)
    if edition not in (None, held := file.header.survey.edition):
        raise InvalidValueError(f"{path} holds edition {held}, not {edition!r}. Check the path.")
    return file.read(round)


def holds_reports(location: str) -> bool:
    """Whether this is a report file or a database, and so not a table of answers."""
    if is_connection_string(location):
        return True
    try:
        return os.path.isfile(location) and (
            source_kind(location) == "database" or bool(report_file_header(location))
        )
    except InvalidValueError:  # The reader of tables will say what is wrong, if anything is.
        return False


def add_to_pool(pool: Pool, source: Source) -> None:
    """Give the pool one file, database or object in memory."""
    if isinstance(source, SurveyReports):
        pool.add_reports(source)
    elif isinstance(source, Reports):
        pool.add_tally(source, source.mechanism.aggregate(source))
    elif isinstance(source, Tally):
        pool.add_tally(source, source)
    elif (kind := source_kind(source)) == "reports":
        pool.add_report_file(source)
    elif kind == "tally":
        pool.add_tally(source, Tally.load(source))
    else:
        _add_database(pool, os.fspath(source))


def _add_database(pool: Pool, location: str) -> None:
    from deniable.collector import database

    place = without_secrets(location)
    rounds = database.list_rounds(location, pool.survey_id)
    for round in pool.wanted_rounds(place, rounds):
        for survey, tallies in database.read_editions(location, pool.survey_id, round):
            pool.add_survey(place, survey)
            if not pool.wants(survey):
                continue
            if by := pool.grouping(place, survey, (), bool(rounds)):
                batches = database.stream_submissions(location, survey.id, round, survey.edition)
                pool.add_submissions(place, batches, by)
            else:
                pool.add_tallies(place, tallies, survey)


def source_kind(location: PathLike) -> Literal["reports", "tally", "database"]:
    """Told by content, because names are arbitrary."""
    if is_connection_string(os.fspath(location)):
        url = split_url(os.fspath(location))
        if url is None or url.scheme.lower().startswith(("postgres", "sqlite")):
            return "database"
        raise InvalidValueError(
            f"Reports are not read from {url.scheme}:// addresses. Give a file, a folder or a "
            "postgresql:// URL; a collector's export is a report file."
        )
    if os.path.exists(location) and not os.path.isfile(location):
        raise InvalidValueError(f"{location}: Reports cannot come from a pipe. Save them first.")
    start = storage.read_bytes(location, 64)
    if start.startswith(PARQUET_MAGIC):
        return "reports"
    if start.startswith(SQLITE_MAGIC):
        return "database"
    if is_json_object(start):
        return "tally"
    raise InvalidValueError(
        f"{location}: This is {'not' if start else 'empty, so it is not'} a report file, a tally "
        "file or a collector's database. Turn true answers into reports with `deniable randomize`; "
        "for answers that were randomized elsewhere, use `deniable analyze`."
    )
