"""From the body of a request to checked records. Nothing here touches the database.

There are two steps. `parse_batch` checks one request's shape. `impossible` asks the mechanisms,
which costs about as much for one report as for a thousand, so it takes many requests at once.
"""

from binascii import a2b_base64
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from deniable.collector.bodies import Crowded, few_keys, parsed, validated
from deniable.collector.errors import Refusal
from deniable.collector.limits import MAX_BATCH
from deniable.collector.records import Layout
from deniable.device.errors import InvalidValueError, counted, listing
from deniable.device.survey import MAX_QUESTIONS
from deniable.mechanisms.reports import Reports

ID_BYTES = 16
_STRICT = ConfigDict(extra="forbid", strict=True)
_Short = Annotated[str, Field(max_length=200)]
_FIELDS = few_keys(8)  # With room for some unknown ones, so that the error names the first.
_BYTES_A_VALUE = 10  # No valid body is denser than its shortest report: "a":"AA==",


@with_config(_STRICT)
class Submission(TypedDict):
    """One respondent's reports."""

    id: Annotated[str, Field(pattern="^[0-9a-fA-F]{32}$", description="Random; kept on a retry.")]
    reports: Annotated[
        dict[str, str],
        Field(description="One row in base64, by question id."),
        few_keys(MAX_QUESTIONS),
    ]
    round: NotRequired[_Short | None]
    invitation: NotRequired[_Short | None]
    public_key: NotRequired[Annotated[_Short, Field(description="What it is sealed to, if it is.")]]


@with_config(_STRICT)
class Upload(TypedDict):
    """Submissions that are stored all together or not at all."""

    fingerprint: _Short
    submissions: Annotated[
        list[Annotated[Submission, _FIELDS]], Field(max_length=MAX_BATCH, fail_fast=True)
    ]


UPLOAD: TypeAdapter[Upload] = TypeAdapter(Annotated[Upload, _FIELDS])


@dataclass(frozen=True, slots=True)
class Batch:
    """One request's submissions, as parallel lists."""

    ids: list[bytes]
    records: list[bytes]
    rounds: list[str | None]
    invitations: list[str | None]
    edition: int = 1


def parse_batch(body: bytes, *layouts: Layout) -> Batch:
    """`layouts` has each edition, oldest first. The body's fingerprint picks one."""
    try:
        document = parsed(body, max(_most_values(body, layout) for layout in layouts))
    except Crowded as crowded:
        # An honest client's body can be crowded for two reasons, and it acts on their codes.
        _require_small_batch(crowded.beginning)
        match crowded.beginning:
            case {"fingerprint": str(fingerprint), "submissions": [{"id": _}, _, *_]}:
                layout_of(fingerprint, layouts)
        raise
    _require_small_batch(document)
    upload = validated(UPLOAD, document)
    layout = layout_of(upload["fingerprint"], layouts)
    submissions = upload["submissions"]
    _require_key(submissions, layout.survey.public_key if layout.survey.shuffler else "")
    return Batch(
        # Hashed, because a careless client's ids could be a counter or hold the time.
        [
            sha256(submission["id"].lower().encode()).digest()[:ID_BYTES]
            for submission in submissions
        ],
        _records([submission["reports"] for submission in submissions], layout),
        [submission.get("round") for submission in submissions],
        [submission.get("invitation") for submission in submissions],
        layout.survey.edition,
    )


def impossible(batches: Sequence[Batch], layout: Layout) -> list[Refusal | None]:
    """For each batch, a refusal if it holds a report that its mechanism cannot produce."""
    records = b"".join([b"".join(batch.records) for batch in batches])
    submissions = layout.unpack(layout.rows(records))
    for name, reports in submissions.by_question.items():
        try:
            if len(reports):
                Reports.from_bytes(reports.mechanism, reports.data)
        except InvalidValueError as error:
            if len(batches) == 1:
                return [Refusal("impossible_report", f"Question {name!r}: {error}")]
            half = len(batches) // 2
            return impossible(batches[:half], layout) + impossible(batches[half:], layout)
    return [None] * len(batches)


def _most_values(body: bytes, layout: Layout) -> int:
    """Enough for any valid body of this size, and to see that a batch is too large."""
    # A submission has itself, its five fields, and its reports.
    each = 6 + min(len(layout.survey.units), MAX_QUESTIONS)
    return min(MAX_BATCH * each, len(body) // _BYTES_A_VALUE)


def _require_small_batch(document: Any) -> None:
    match document:
        case {"submissions": [{"id": _}, *_] as submissions} if len(submissions) > MAX_BATCH:
            raise Refusal(
                "batch_too_large", f"A request may hold {MAX_BATCH:,} submissions. Split this one."
            )


def _require_key(submissions: list[Submission], key: str) -> None:
    """A curator who gave one device a key of its own could pick its reports out of every pile."""
    if any(submission.get("public_key", "") != key for submission in submissions):
        raise Refusal(
            "wrong_key",
            "A submission's public_key is missing or not this survey's. Reports sealed to another "
            "key could be told from everyone else's. Name the key that they are sealed to, or tell "
            "whoever runs the shuffler where the survey came from.",
        )


def layout_of(fingerprint: str, layouts: Sequence[Layout]) -> Layout:
    for layout in layouts:
        if layout.survey.fingerprint == fingerprint:
            return layout
    raise Refusal(
        "wrong_fingerprint",
        "These reports were made for another survey, or an edition that was never served here; "
        f"this one is {layouts[-1].survey.fingerprint}.",
    )


def _records(submissions: list[dict[str, str]], layout: Layout) -> list[bytes]:
    survey = layout.survey
    always, alternatives = set(survey.always_sent), set(survey.alternatives)
    wanted = len(always) + bool(alternatives)
    drawn: list[str] = []
    for position, reports in enumerate(submissions):
        others = reports.keys() - always
        if len(reports) != wanted or len(others) != bool(alternatives) or others - alternatives:
            parts = {"each": survey.always_sent, "exactly one": survey.alternatives}
            rule = " and ".join(f"{how} of {listing(ids)}" for how, ids in parts.items() if ids)
            raise Refusal(
                "invalid_request",
                f"submissions.{position}.reports must hold {rule}, and nothing else.",
            )
        drawn += others
    texts = {name: [reports[name] for reports in submissions] for name in always}
    for name, reports in zip(drawn, submissions, strict=False):
        texts.setdefault(name, []).append(reports[name])
    rows = {name: _rows(name, survey.sent_bytes(name), texts[name]) for name in texts}
    return layout.pack(rows, drawn if alternatives else None)


def decoded(unit: str, texts: list[str]) -> list[bytes]:
    try:
        return [a2b_base64(text, strict_mode=True) for text in texts]
    except ValueError:
        raise Refusal(
            "invalid_request", f"A report for {unit!r} is not standard, padded base64."
        ) from None


def _rows(unit: str, width: int, texts: list[str]) -> list[bytes]:
    rows = decoded(unit, texts)
    if wrong := set(map(len, rows)) - {width}:
        raise Refusal(
            "impossible_report",
            f"A report for {unit!r} has {counted(min(wrong), 'byte')}; it must have {width}.",
        )
    return rows
