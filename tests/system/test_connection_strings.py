import pytest

from deniable.system.connection_strings import is_connection_string, without_secrets


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("postgresql://me:se@cr?et@db:5/x", "postgresql://db:5/x"),
        ("postgresql://db:5/x?password=secret", "postgresql://db:5/x"),
        ("postgresql://db:5/x?sslmode=require&password=se@cret", "postgresql://db:5/x"),
        ("postgresql://me:secret@a:5,[::1]:6/x", "postgresql://a:5,[::1]:6/x"),
        ("postgresql://me:secret/x", "postgresql://..."),
        ("host=db dbname=x password='se cret'", "host=db dbname=x password=..."),
        ("me:secret@db/x", "me:..."),
    ],
)
def test_a_database_is_named_without_its_password(text, name):
    assert is_connection_string(text)
    assert without_secrets(text) == name


@pytest.mark.parametrize(
    "path", ["my survey.db", "me@work.db", r"C:\me@work\a.db", "./user=1.db", "host=a/new.db"]
)
def test_a_path_is_a_path(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "host=a").mkdir()
    assert not is_connection_string(path)
    assert without_secrets(path) == path
