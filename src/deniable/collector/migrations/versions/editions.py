"""Version 2: editions, and a table for large batches. No submission is rewritten."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "earlier_editions",
        *_keys("survey", "edition"),
        sa.Column("document", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["survey"], ["surveys.number"]),
    )
    op.add_column("submissions", _edition())
    op.create_table(
        "arrivals",
        *_keys("survey"),
        sa.Column("id", sa.LargeBinary, primary_key=True),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
        _edition(),
        sa.CheckConstraint("length(id) = 16", name="submission_id_length"),
        sqlite_with_rowid=False,
    )
    # A version 1 collector that is still running would mix the editions up. With `id` renamed it
    # can neither store nor fold, and its senders try again.
    _add_edition_to_key(
        "pending",
        "id, n, records",
        sa.Column("batch", sa.LargeBinary, primary_key=True),
        sa.Column("n", sa.Integer, nullable=False),
        sa.Column("records", sa.LargeBinary, nullable=False),
        sa.CheckConstraint("n > 0", name="pending_not_empty"),
    )
    _add_edition_to_key(
        "tallies",
        "question, n, counts",
        sa.Column("question", sa.Text, primary_key=True),
        sa.Column("n", sa.BigInteger, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.CheckConstraint("n > 0", name="tally_not_empty"),
    )


def _add_edition_to_key(table: str, copied: str, *rest: SchemaItem) -> None:
    op.rename_table(table, f"{table}_1")
    op.create_table(
        table,
        *_keys("survey", "round", "edition"),
        *rest,
        sa.ForeignKeyConstraint(["survey", "round"], ["rounds.survey", "rounds.round"]),
    )
    op.execute(f"INSERT INTO {table} SELECT survey, round, 1, {copied} FROM {table}_1")
    op.drop_table(f"{table}_1")


def _keys(*names: str) -> list[SchemaItem]:
    return [sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in names]


def _edition() -> sa.Column[int]:
    return sa.Column("edition", sa.Integer, nullable=False, server_default=sa.text("1"))
