"""Joint tables in a terminal, a spreadsheet, a plot and a page."""

import re

import numpy as np
import pytest
from support import joint
from support.pages import page_of
from support.surveys import parse_survey

import deniable as dn
from deniable.estimation.base import with_truth
from deniable.render.catalogue import languages, say
from deniable.render.grid import link_of
from deniable.render.plot import plot_questions


@pytest.fixture(scope="module")
def reports():
    return joint.survey(epsilon=4).randomize(joint.answers(30_000), insecure_seed=0)


@pytest.fixture(scope="module")
def results(reports):
    return dn.estimate(reports)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("Agg")
    yield (pyplot := pytest.importorskip("matplotlib.pyplot"))
    pyplot.close("all")


def many_pairs(people):
    """Of 66 tables, only that of q0 and q1 has a link."""
    questions = "".join(f'[questions.q{at}]\ntype = "yes-no"\n' for at in range(12))
    survey = parse_survey(f'id = "many"\nepsilon = 4\ntables = "pairs"\n{questions}')
    answers = np.random.default_rng(0).random((12, people)) < 0.5
    answers[1] = answers[0]
    return survey.randomize({f"q{at}": x for at, x in enumerate(answers)}, insecure_seed=0)


def test_a_table_prints_as_a_grid_with_labels_and_each_note_once(results):
    text, cell = repr(results), results["job", "sex"][3, "Male"]
    grid = text.partition("job+sex:")[2].split("\n\n")[0].splitlines()
    assert grid[1].split() == ["job", "\\", "sex", "Female", "Male"]
    assert grid[6].split()[::2] == ["Craft", f"{cell.share:.1%}"]
    assert grid[7].endswith(f"({100 * cell.low:.1f} to {100 * cell.high:.1f})")
    assert grid[10].startswith("The answers are linked")
    assert text.count("These figures pool") == text.count("Simulated") == 1
    assert "approximate 95% interval" in text
    assert "job \\ sex" in results._repr_html_()


def test_a_link_is_clear_only_if_the_number_of_tables_does_not_explain_it():
    def link(p_value, tables):
        document = {"confidence": 0.95, "tables": dict.fromkeys(range(tables))}
        return link_of({"test": {"p_value": p_value}}, document)

    assert [link(0.01, 1), link(0.01, 6), link(0.06, 1)] == ["clear", "doubtful", "unseen"]


def test_many_tables_flood_neither_a_terminal_nor_a_page():
    results = dn.estimate(many_pairs(6000))
    text, page = repr(results), page_of(results)
    assert "66 tables, of which 1 shows a clear link" in text
    assert text.count(" \\ ") == len(page.all(".views")) == 6
    assert page.text.count("clearly linked") == 1
    assert page.all("h2")[12].text == "q0 × q1"


def test_tables_without_reports_get_one_note():
    with pytest.warns(UserWarning, match="no reports") as caught:
        dn.estimate(many_pairs(20))
    assert len([one for one in caught if "+" in str(one.message)]) == 1


def test_frames_have_every_cell(results):
    table, frame = results["sex", "job"], results.to_pandas()
    own = table.to_pandas()
    assert own.index.names == ["sex", "job"]
    assert own.loc[("Male", 3), "share"] == table["Male", 3].share
    assert "are linked" in own.attrs["notes"][0]
    (row,) = frame[frame.label == "Craft+Male"].itertuples()
    assert (row.question, row.category_2, row.p_value) == ("job+sex", "Male", table.test.p_value)
    assert row.share == pytest.approx(table["Male", 3].share)
    assert sum("These figures pool" in note for note in frame.attrs["notes"]) == 1


def test_a_table_too_large_for_a_grid_is_listed():
    questions = "[questions.a]\ncategories = 30\n[questions.b]\ncategories = 30\n"
    survey = parse_survey(f'id = "big"\nepsilon = 8\ntables = "pairs"\n{questions}')
    results = dn.estimate(survey.randomize({"a": [7] * 500, "b": [9] * 500}, insecure_seed=0))
    assert repr(results["a", "b"]).splitlines()[2].startswith("  7 + 9")
    assert say("page.tables.too_large") in page_of(results).text


def test_a_heat_map_has_each_share_in_its_place(results, pyplot):
    table = with_truth(results["job", "sex"], {(1, "Female"): 30, (2, "Female"): 10})
    assert table.plot().images[0].get_array().tolist() == table.shares.reshape(4, 2).tolist()
    ax, women = table.plot(by="sex"), table.by("sex")["Female"]
    assert ax.images[0].get_array()[:, 0].tolist() == women.shares.tolist()
    assert ax.texts[0].get_text().endswith(f"to {100 * women.high[0]:.1f})\ntrue 75.0%")
    assert len(plot_questions(results.to_dict()).figure.axes) == 4 + 6


def test_four_questions_nest(pyplot):
    named = ["age", "job", "sex", "smokes"]
    reports = joint.survey([named], epsilon=6).randomize(joint.answers(2000), insecure_seed=0)
    table = dn.estimate(reports)[tuple(named)]
    ax = table.plot()
    assert ax.images[0].get_array().tolist() == table.shares.reshape(12, 4).tolist()
    assert ax.get_xticklabels()[1].get_text() == "Female · yes"
    assert "age" in repr(table.by("sex")["Male"]).splitlines()[1]


def figures_of(view):
    """Each cell's guess, low and high."""
    rows = view.one("tbody").all("tr")
    return np.array([[cell.figures for cell in row.all("td")] for row in rows])


def test_a_pages_tables_could_be_true_and_agree_with_their_members(results):
    page = page_of(results)
    sections = {section.one("h2").text: section for section in page.all("section")}
    everyone, by_row, by_column = map(figures_of, sections["job × sex"].all(".view"))
    for guess, low, high in (view.transpose(2, 0, 1) for view in (everyone, by_row, by_column)):
        assert np.all((low >= 0) & (low <= guess) & (guess <= high) & (high <= 100))
    consistent = 100 * results["job", "sex"].consistent().shares.reshape(4, 2)
    assert everyone[..., 0] == pytest.approx(consistent, abs=0.06)
    assert by_row[..., 0].sum(1) == pytest.approx(100, abs=1)
    assert by_column[..., 0].sum(0) == pytest.approx(100, abs=2)
    jobs = [cell.figures[0] for cell in sections["job"].one("tbody").all(".guess")]
    assert jobs == pytest.approx(everyone[..., 0].sum(1), abs=0.16)
    claim = "“Female” to “sex” is more common with “Care”|“Male” to “sex” is .* than with “Care”"
    assert re.search(claim, sections["job × sex"].text)
    assert say("page.tables.any_link") in sections["age × sex"].text


def test_groups_read_off_a_table_are_not_shown_as_counted(reports):
    results = dn.estimate(reports, by="sex")
    assert re.search(r"job, sex = Male: .* n estimated at", repr(results))
    frame = results.to_pandas()
    assert (frame.n_is_estimate.notna() == frame.group.notna()).all()
    groups = page_of(results).all("section")[1].all(".charted")[1]
    assert "Male (size not counted)" in groups.text
    assert not groups.all(".people")


@pytest.mark.parametrize("language", sorted(set(languages()) - {"en"}))
def test_a_page_of_tables_has_no_english(language):
    survey = joint.survey([["job", "sex"], ["age", "smokes"]], epsilon=6)
    results = dn.estimate(survey.randomize(joint.answers(300), insecure_seed=0), by="sex")
    text = page_of(results, language).text
    assert re.findall(r"\b(?:the|in tables|of|by|not)\b", text) == []
