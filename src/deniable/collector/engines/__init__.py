"""Opening SQLite and PostgreSQL. All that differs between the two is in this folder."""

import os

from deniable.collector.engines.base import Database as Database
from deniable.collector.engines.postgresql import PostgreSQL
from deniable.collector.engines.sqlite import SQLite
from deniable.system.connection_strings import is_connection_string
from deniable.system.storage import PathLike


def open_database(location: PathLike, *, read_only: bool = False) -> Database:
    """A SQLite path or a PostgreSQL connection string. Nothing connects until a transaction."""
    text = os.fspath(location)
    return PostgreSQL(text) if is_connection_string(text) else SQLite(text, read_only)
