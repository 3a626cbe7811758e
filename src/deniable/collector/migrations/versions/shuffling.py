"""Version 3: tables for surveys with a shuffler. Nothing that exists is touched."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "private_keys",
        *_keys("survey"),
        sa.Column("secret", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["survey"], ["surveys.number"]),
    )
    op.create_table(
        "batches",
        *_keys("survey", "round", "edition"),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("submissions", sa.BigInteger, nullable=False),
        sa.Column("id", sa.Text),
        sa.Column("parts", sa.Integer),
        sa.Column("skipped", sa.BigInteger),
        sa.Column("problem", sa.Text),
        sa.ForeignKeyConstraint(["survey", "round"], ["rounds.survey", "rounds.round"]),
    )
    op.create_table(
        "parts",
        *_keys("survey", "round", "edition"),
        sa.Column("batch", sa.Text, primary_key=True),
        *_keys("number"),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("n", sa.Integer, nullable=False),
        sa.Column("reports", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["survey", "round"], ["rounds.survey", "rounds.round"]),
    )
    op.create_table(
        "encs",
        *_keys("survey"),
        sa.Column("id", sa.LargeBinary, primary_key=True),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("edition", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )


def _keys(*names: str) -> list[SchemaItem]:
    return [sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in names]
