"""Finding the survey in whichever kind of file holds it."""

from typing import Any, TypeVar

from deniable.device.canonical import parse_json
from deniable.device.errors import InvalidValueError, naming
from deniable.device.survey import Survey
from deniable.system import storage
from deniable.system.encodings import is_json_object, unicode_text
from deniable.system.signatures import foreign_format

PARQUET_MAGIC = b"PAR1"
SQLITE_MAGIC = b"SQLite format 3\0"
# A report file's schema has this metadata key. Its JSON holds the resolved survey as "survey".
METADATA_KEY = b"deniable"
MAX_SURVEY_BYTES = 64 << 20

S = TypeVar("S", bound=Survey)


def load_survey(path: storage.PathLike, kind: type[S]) -> S:
    """Only a TOML file needs NumPy, to resolve it."""
    content = storage.read_bytes(path, MAX_SURVEY_BYTES + 1)
    with naming(path):
        if content.startswith(PARQUET_MAGIC):
            return kind.from_document(report_file_header(path).get("survey", {}))
        if content.startswith(SQLITE_MAGIC):
            raise InvalidValueError(
                "This is a database, not a survey file. Give the survey's .toml file; a database "
                "goes to `deniable estimate`, or to `deniable serve --database`."
            )
        if len(content) > MAX_SURVEY_BYTES:
            raise InvalidValueError(
                f"A survey file may have at most {MAX_SURVEY_BYTES >> 20} MB. Check the path; "
                "for very many categories, give their number instead of a list."
            )
        if not content.strip():
            raise InvalidValueError("The survey file is empty. `deniable init` writes an example.")
        if is_json_object(content) and not foreign_format(content):
            return kind.from_document(parse_json(content, "resolved survey"))
        from deniable.survey.source import parse_survey

        return parse_survey(survey_text(content), kind)


def survey_text(content: bytes) -> str:
    return unicode_text(content).replace("\r\n", "\n").replace("\r", "\n")


def report_file_header(path: storage.PathLike) -> dict[str, Any]:
    """The JSON that a report file carries beside its columns."""
    import pyarrow
    import pyarrow.parquet

    try:
        with storage.open_local(path) as local:
            metadata = pyarrow.parquet.read_metadata(local).metadata or {}
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InvalidValueError(
            "This Parquet file is cut off or damaged. Copy it again from where it was made."
        ) from None
    if METADATA_KEY not in metadata:
        raise InvalidValueError(
            "This Parquet file carries no survey, so it is not a report file. "
            "Make one from true answers with `deniable randomize`. If another tool rewrote a "
            "report file and dropped its metadata, use the original."
        )
    return parse_json(metadata[METADATA_KEY], "report file")
