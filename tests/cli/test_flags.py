import pytest
import typer
from analysis.surveys import DICE_TEXT, people

from deniable.cli import COMMANDS, build_app


@pytest.mark.parametrize("name", COMMANDS)
def test_no_flag_drops_a_value_in_silence(deniable, name):
    for option in typer.main.get_command(build_app()).commands[name].params:
        if option.opts[0].startswith("-") and not option.multiple and not option.is_flag:
            first, second = (["secret"] * option.nargs, ["2"] * option.nargs)
            outcome = deniable(name, option.opts[0], *first, option.opts[-1], *second, "--help")
            assert outcome.status == (2 if option.metavar == "COLUMN" else 0)
            assert f"{option.opts[0]} takes one value" in outcome.err
            assert "secret" not in outcome.err


def test_the_same_value_twice_is_harmless_and_lists_gather(deniable, tmp_path):
    people(200).assign(tall=lambda table: table.x > 0).to_csv(path := tmp_path / "answers.csv")
    flags = ["--answer=said", f"--design={DICE_TEXT}", "--by=region", "--by=tall", "--no-footer"]
    once = deniable("analyze", path, *flags)
    assert "region, tall" in once.out
    assert deniable("analyze", path, *flags, *flags).out == once.out


@pytest.mark.parametrize("before", [[], ["estimate"]])
def test_an_unknown_flag_is_not_echoed_with_an_override(deniable, before):
    outcome = deniable(*before, "--a\u202eb")
    assert (outcome.status, "\u202e" in outcome.err, r"\u202e" in outcome.err) == (2, False, True)
