"""The address by which SQLite opens a file."""

import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest

from deniable.device.database import sqlite_uri


@pytest.mark.parametrize(
    "path", [r"\\server\share\a b.db", r"\\?\UNC\server\share\x.db", r"C:\営業\100%#.db"]
)
def test_a_windows_path_reaches_sqlite_whole_and_names_no_host(path):
    uri = urlsplit(sqlite_uri(PureWindowsPath(path), "mode=rw"))
    assert (uri.netloc, unquote(uri.path), uri.query) == ("", path, "mode=rw")


def test_sqlite_opens_a_path_that_starts_like_a_share(tmp_path):
    path = tmp_path / "a?b%41#.db"
    with closing(sqlite3.connect(sqlite_uri(f"/{path}", "mode=rwc"), uri=True)) as connection:
        connection.execute("CREATE TABLE t (x)")
    assert list(tmp_path.iterdir()) == [path]
