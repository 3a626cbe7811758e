"""A PostgreSQL server, perhaps behind a pooler such as PgBouncer.

A pooler may give each transaction another session, so nothing here outlasts a transaction: no
setting, no prepared statement and no lock.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from sqlalchemy import Connection, Engine, create_engine, exc, make_url

from deniable.collector.engines.base import ENGINE_OPTIONS, LOCK_SECONDS, ROOM_BYTES, Database
from deniable.device.errors import InvalidValueError
from deniable.system.connection_strings import Url, holds_secret, split_url, without_secrets
from deniable.system.extras import require

_STARTING_LOCK = int.from_bytes(b"deniable")
_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "15"}
_NOT_PERMITTED = "42501"
_BEGIN = f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
_BEGIN_READING = (
    f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; {_BEGIN}; "
    # With stale statistics, the planner would sort the whole table for each page of an export.
    "SET LOCAL enable_sort = off; SET LOCAL jit = off"
)
_BEGIN_WRITING = (
    f"{_BEGIN}; SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)


class PostgreSQL(Database):
    _advice = "Check that PostgreSQL is running, and the host, user, password and database."

    def __init__(self, location: str) -> None:
        url = split_url(location)
        if url and url.scheme.lower().partition("+")[0] not in ("postgresql", "postgres"):
            raise InvalidValueError(
                "A database is the path of a SQLite file or a postgresql:// URL; "
                f"got a {url.scheme}:// URL. Try --database deniable.db."
            )
        if (engine := _engine(location, url)) is None:
            raise InvalidValueError(
                f"This PostgreSQL {'URL' if url else 'connection string'} cannot be read. Write "
                'postgresql://user:password@host/name, or "host=HOST dbname=NAME user=USER". '
                "For a SQLite file with such a name, start its path with ./"
            )
        super().__init__(without_secrets(location), engine)

    @contextmanager
    def _exclusive(self) -> Iterator[Connection]:
        with self.writing() as connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STARTING_LOCK})")
            yield connection

    def _begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql(_BEGIN_WRITING if write else _BEGIN_READING)

    def _try_writing(self) -> None:
        # A new table needs new space, waits for no other writer, and leaves no dead rows of data.
        name, rows = f"deniable_room_{os.urandom(8).hex()}", ROOM_BYTES >> 10
        filling = f"SELECT repeat('x', 1000) FROM generate_series(1, {rows})"
        with self.writing() as connection:
            try:
                connection.exec_driver_sql(f"CREATE UNLOGGED TABLE {name} AS {filling}")
            except exc.DBAPIError as error:
                # A role that may not make tables can store reports all the same.
                if getattr(error.orig, "sqlstate", None) != _NOT_PERMITTED:
                    raise
            connection.rollback()


def _engine(location: str, url: Url | None) -> Engine | None:
    """None if the location is malformed. The parsers' errors quote it, so none may get out."""
    psycopg = require("psycopg", "postgres")
    parse = psycopg.conninfo.conninfo_to_dict
    try:
        address = make_url(f"postgresql+psycopg:///?{url.query if url else ''}")
        if url is None:
            settings = parse(location)
        elif url.place is None:
            return None
        else:
            settings = parse(f"postgresql://{url.place}") | _login(url.login)
        # The query is SQLAlchemy's to apply, since it has its own way to list several hosts.
        settings = {k: v for k, v in (_PATIENCE | settings).items() if k not in address.query}
        # After a slip such as `host= password=x`, the driver would name the password as the host.
        for key, value in parse(
            psycopg.conninfo.make_conninfo(**settings, **address.query)
        ).items():
            if not key.endswith("password") and holds_secret(str(value)):
                return None
        return create_engine(
            address,
            # A plan that was prepared while a table was empty would also scan it once it is large.
            connect_args=settings | {"prepare_threshold": None, "client_encoding": "utf8"},
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            **ENGINE_OPTIONS,
        )
    except (psycopg.Error, exc.ArgumentError, ValueError):
        return None


def _login(text: str) -> dict[str, Any]:
    user, _, password = map(unquote, text.partition(":"))
    return {key: value for key, value in (("user", user), ("password", password)) if value}
