"""The tables. A change here needs a revision in `migrations`, for the databases that exist.

No column holds an address, a time of arrival or a sequence number of a submission, and none that
belongs to an invitation appears beside a report. A row of `pending` or `arrivals` does mark a
submission as recent, for as long as that row lives.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

VERSION = 3
VERSION_TABLE = "deniable_version"

metadata = MetaData()

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("hash", LargeBinary, nullable=False),
)

surveys = Table(
    "surveys",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    # Random. Exports and tallies carry ids made from it, so that no one is counted twice.
    Column("source", Text, nullable=False),
    Column("closed", Boolean, nullable=False),
    Column("document", Text, nullable=False),  # The newest edition, resolved, as JSON.
)

earlier_editions = Table(
    "earlier_editions",
    metadata,
    Column("survey", Integer, ForeignKey("surveys.number"), primary_key=True),
    Column("edition", Integer, primary_key=True),
    Column("document", Text, nullable=False),
)

rounds = Table(
    "rounds",
    metadata,
    Column("survey", Integer, ForeignKey("surveys.number"), primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("ends", BigInteger),  # Midnight, or when the curator opened the next; in Unix seconds.
    Column("dropped", Boolean, nullable=False),  # Whether `retain_days` took its submissions.
)


def _of_round() -> tuple[Column[int], Column[int], ForeignKeyConstraint]:
    return (
        Column("survey", Integer, primary_key=True),
        Column("round", Integer, primary_key=True),
        ForeignKeyConstraint(["survey", "round"], ["rounds.survey", "rounds.round"]),
    )


def _of_submissions(name: str) -> Table:
    """An id counts once by this key, and across the two tables by the survey's lock.

    A row id would record their order.
    """
    return Table(
        name,
        metadata,
        Column("survey", Integer, primary_key=True),
        Column("id", LargeBinary, primary_key=True),  # A hash of the id that was sent.
        Column("round", Integer, nullable=False),
        Column("record", LargeBinary, nullable=False),  # See `records.Layout`.
        Column("edition", Integer, nullable=False, server_default=text("1")),
        CheckConstraint("length(id) = 16", name="submission_id_length"),
        sqlite_with_rowid=False,
    )


submissions = _of_submissions("submissions")
arrivals = _of_submissions("arrivals")  # Large batches, for the seconds until they are moved.

# Copies of the records that no tally holds yet. A row lives for about a second.
pending = Table(
    "pending",
    metadata,
    *_of_round(),
    Column("edition", Integer, primary_key=True),
    Column("batch", LargeBinary, primary_key=True),  # Random.
    Column("n", Integer, nullable=False),
    Column("records", LargeBinary, nullable=False),
    CheckConstraint("n > 0", name="pending_not_empty"),
)

tallies = Table(
    "tallies",
    metadata,
    *_of_round(),
    Column("edition", Integer, primary_key=True),
    Column("question", Text, primary_key=True),
    Column("n", BigInteger, nullable=False),
    Column("counts", LargeBinary, nullable=False),  # Little-endian 64-bit integers.
    CheckConstraint("n > 0", name="tally_not_empty"),
)

invitations = Table(
    "invitations",
    metadata,
    Column("survey", Integer, ForeignKey("surveys.number"), primary_key=True),
    Column("hash", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)

# The primary key is the promise that an invitation works once in a round.
redemptions = Table(
    "redemptions",
    metadata,
    *_of_round(),
    Column("hash", LargeBinary, primary_key=True),
    ForeignKeyConstraint(["survey", "hash"], ["invitations.survey", "invitations.hash"]),
    sqlite_with_rowid=False,
)

# The rest is for surveys with a shuffler. Its database has these same tables, and there a record
# is sealed.

private_keys = Table(  # Only ever at the collector.
    "private_keys",
    metadata,
    Column("survey", Integer, ForeignKey("surveys.number"), primary_key=True, autoincrement=False),
    Column("secret", LargeBinary, nullable=False),
)

# The primary key is the promise that an edition's round is released once. The row stays.
batches = Table(
    "batches",
    metadata,
    *_of_round(),
    Column("edition", Integer, primary_key=True),
    Column("state", Text, nullable=False),  # See `receiving`, and the shuffler's `batches`.
    Column("submissions", BigInteger, nullable=False),
    Column("id", Text),  # Random, once the batch is frozen.
    Column("parts", Integer),
    Column("skipped", BigInteger),  # Reports that did not open at the collector.
    Column("problem", Text),  # Why the shuffler cannot deliver it just now.
)

# A stretch of one unit's mixed pile: sealed at the shuffler, and opened at the collector. Both
# delete it once its batch is counted.
parts = Table(
    "parts",
    metadata,
    *_of_round(),
    Column("edition", Integer, primary_key=True),
    Column("batch", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("unit", Text, nullable=False),
    Column("n", Integer, nullable=False),  # Of sealed reports.
    Column("reports", LargeBinary, nullable=False),
)

encs = Table(  # Only ever at the shuffler. The key is the promise that no report is a copy.
    "encs",
    metadata,
    Column("survey", Integer, primary_key=True),
    Column("id", LargeBinary, primary_key=True),  # A hash of a sealed report's `enc`.
    Column("round", Integer, nullable=False),
    Column("edition", Integer, nullable=False),
    sqlite_with_rowid=False,
)
