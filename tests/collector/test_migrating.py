"""The released database, on either engine."""

import shutil
from pathlib import Path

import pytest
from collector import version_1
from collector.postgres import either_database
from collector.samples import toml
from sqlalchemy import MetaData, create_engine, insert, select

import deniable as dn
from deniable.collector import migrations
from deniable.collector.database import list_rounds, read_tallies
from deniable.collector.engines import open_database

RELEASED = Path(__file__).parents[1] / "fixtures" / "releases" / "40c80b9"
SURVEYS = ("again", "every", "one")


@pytest.fixture
def released(location, tmp_path):
    engine = create_engine(f"sqlite:///{shutil.copy(RELEASED / 'collector.sqlite3', tmp_path)}")
    with (
        engine.connect() as sample,
        open_database(location) as database,
        database._exclusive() as connection,
    ):
        version_1.create(connection)
        (tables := MetaData()).reflect(sample)
        for table in tables.sorted_tables:
            rows = [row._asdict() for row in sample.execute(select(table))]
            if rows and table.name != "deniable_version":
                connection.execute(insert(table), rows)
    engine.dispose()
    return location


def state(location):
    held = [
        (read_tallies(location, name, round), len(dn.read_reports(location, survey_id=name)))
        for name in SURVEYS
        for round in list_rounds(location, name) or [None]
    ]
    with open_database(location, read_only=True) as database, database.reading() as connection:
        return migrations.stored_version(connection), held


@either_database
def test_the_migration_is_all_or_nothing_and_keeps_every_report(released, start):
    version, held = state(released)
    assert version == 1
    assert all(count for _, count in held)
    with pytest.raises(dn.DeniableError, match="put edition = 2"):
        start(toml(id="every"))  # Refused after the last step of the migration.
    assert state(released) == (1, held)
    start(toml())
    assert state(released) == (3, held)
