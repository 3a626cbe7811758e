from contextlib import ExitStack

import pytest
from collector.conftest import location, postgres  # noqa: F401
from shuffler.pair import Pair


@pytest.fixture
def pair(location, tmp_path, request, monkeypatch):  # noqa: F811
    """Start both in this process, with the editions given as TOML."""
    other = str(tmp_path / "shuffler.db")
    if "://" in location:
        other = request.getfixturevalue("postgres").new_database()
    with ExitStack() as stack:
        yield Pair(stack, monkeypatch, tmp_path, location, other).start
