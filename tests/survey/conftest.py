import pytest

import deniable as dn


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "survey.toml").write_bytes(text.encode(encoding))
        return dn.Survey.load(tmp_path / "survey.toml")

    return load
