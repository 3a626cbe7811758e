"""A column kept from a text file is stored as it was spelt, and read as numbers if it is those."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from analysis.surveys import DICE_TEXT, people

import deniable as dn
from deniable.survey.kept import for_pandas


@pytest.mark.parametrize("command", ["randomize", "import"])
def test_an_age_is_a_slope_and_a_code_is_a_factor(command, deniable, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = people(1500)
    table["age"] = (45 + 9 * table.x).round().astype(int)
    table["code"] = np.where(table.region == "north", "007", "120")
    table["weight"] = table.weight.round(3)  # Alone, 1.234 could also be over a thousand.
    table.to_csv("answers.csv", index=False, float_format="%.3f")
    question = f'type = "yes-no"\ndesign = "{DICE_TEXT}"'
    Path("survey.toml").write_text(f'id = "s"\n[questions.said]\n{question}\n')
    keep = ["--keep", "age", "--keep", "code", "--keep", "weight"]
    run = deniable(command, "answers.csv", "--survey", "survey.toml", "-o", "out.parquet", *keep)
    assert run.status == 0, run.err
    reports = dn.read_reports("out.parquet")
    frame = reports.to_pandas()
    assert frame.age.dtype == np.int64
    for name in ("age", "code", "weight"):
        assert frame[name].tolist() == table[name].tolist()
    fit = dn.analysis.logit("said ~ age + code", reports, weights="weight")
    assert set(fit.params.index) == {"Intercept", "age", "code[T.120]"}


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["31", None, "NA", " 0", "-4"], [31, np.nan, np.nan, 0, -4]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.50", "2e3"], [1.5, 2000]),
        (["1,234", "2,500"], None),
        (["007", "12"], None),
        (["12345678901234567890", "1"], None),
        (["+4930123", "1"], None),
        (["12", "twelve"], None),
        (["1.2.2026", "3.4.2026"], None),
        (["NA"], None),
    ],
)
def test_only_plain_numbers_become_numbers(texts, numbers):
    np.testing.assert_array_equal(for_pandas("x", pa.array(texts)).tolist(), numbers or texts)
