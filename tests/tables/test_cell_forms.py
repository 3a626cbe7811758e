"""The ways in which people write ticks, numbers, yes and no, and what they are told."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from tables.answering import answers, survey_for

import deniable as dn
from deniable.device import words
from deniable.device.cells import fold, is_missing_marker
from deniable.tables.typos import typo_of

OTHER, MISSING = 'other = "Other"\n', 'missing = "No answer"\n'
CODES = 'type = "multi"\ncategories = [1, 2, 3]\n'
CROPS = 'type = "multi"\ncategories = ["maize", "beans", "sweet potato"]\n'
YES_NO, SCALE = 'type = "yes-no"\n', 'type = "number"\nlow = -2\nhigh = 10\n'


@pytest.fixture
def column(save):
    return lambda *cells: save("id,q\n" + "".join(f'{n},"{x}"\n' for n, x in enumerate(cells)))


@pytest.mark.parametrize("more", ["", OTHER, OTHER + MISSING])
@pytest.mark.parametrize(
    "cell", ["0,1,1", "0 1 1", "011", "[0, 1, 1]", "[0 1 1]", "FALSE;TRUE;TRUE", "no|yes|yes"]
)
def test_flags_in_one_cell(column, cell, more):
    found, notes = answers(column(cell, "0,0,0", "1,0,0", "001"), CODES + more)
    assert (found, "as a flag for each option" in notes) == ([{2, 3}, set(), {1}, {3}], True)


def test_flags_with_gaps_and_codes_that_only_look_like_flags(column):
    assert answers(column(",1,", "1,,1", "1,1,"), CODES + OTHER)[0] == [{2}, {1, 3}, {1, 2}]
    assert answers(column("1;", "1;2;"), CODES + OTHER)[0] == [{1}, {1, 2}]
    assert answers(column("10", "11"), 'type = "multi"\ncategories = [10, 11]')[0] == [{10}, {11}]


def test_lists_of_flags_and_of_options(save):
    rows = '{"q": [false, true, true]}\n{"q": [1, 0, 0]}\n'
    assert answers(save(rows), CROPS + OTHER)[0] == [{"beans", "sweet potato"}, {"maize"}]
    assert answers(save('{"q": [0, 1]}\n'), 'type = "multi"\ncategories = 3')[0] == [{0, 1}]


@pytest.mark.parametrize("order", [1, -1])
def test_flags_that_lost_their_zeros_are_refused_wherever_they_are(column, small_chunks, order):
    path = column(*(["110"] * 300 + ["1"])[::order])
    with pytest.raises(dn.DeniableError, match=r"'110' and '1'.*--ticks flags.*--as-is"):
        answers(path, CODES + OTHER)
    assert answers(path, CODES + OTHER, ticks="flags")[0][::order][-2:] == [{1, 2}, {3}]
    assert answers(path, CODES + OTHER, as_is=True)[0][::order][-2:] == [{"Other"}, {1}]


def test_flags_that_do_not_match_the_options_are_refused(column):
    with pytest.raises(dn.DeniableError, match=r"not one for each option.*--as-is"):
        answers(column("0,1,1,0,1"), CODES + OTHER)
    assert answers(column("0,1,1"), CODES + OTHER, as_is=True)[0] == [{"Other", 1}]


@pytest.mark.parametrize("answer", [[[0, 1, 1]], "0,1,1"])
def test_the_library_does_not_let_other_swallow_flags(answer):
    with pytest.raises(dn.DeniableError, match="holds flags"):
        dn.TickAll([1, 2, 3], epsilon=1, other="Other").randomize(answer)


def test_ticks_joined_by_spaces(column):
    found, notes = answers(column("maize sweet potato", "beans", "wild rice"), CROPS + OTHER)
    assert found == [{"maize", "sweet potato"}, {"beans"}, {"Other"}]
    assert "at their spaces" in notes
    assert answers(column("1 3", "2 96"), CODES + OTHER)[0] == [{1, 3}, {2, "Other"}]
    crops = dn.TickAll(["maize", "beans"], epsilon=1, other="Other")
    assert crops.encode("maize beans").tolist() == [1, 1, 0]


def test_an_unlisted_word_among_spaced_ticks_needs_a_flag(column):
    path = column("maize rice", "maize beans")
    with pytest.raises(dn.DeniableError, match=r"--ticks spaces.*--as-is"):
        answers(path, CROPS + OTHER)
    assert answers(path, CROPS + OTHER, ticks="spaces")[0][0] == {"maize", "Other"}
    assert answers(path, CROPS + OTHER, as_is=True)[0] == [{"Other"}] * 2
    found, notes = answers(column("green beans", "maize; beans"), CROPS + OTHER)
    assert (found[0], "--ticks spaces" in notes) == ({"Other"}, True)


def test_a_number_among_words(column):
    forms = ["5 - Agree", "5-Agree", "5 = Gut", "5. Agree", "5) Agree", "5 (Agree)", "(5) Agree"]
    forms += ["Agree (5)", "Agree - 5", "5 Strongly agree", "5\nVery likely", "５：満足", "5 – Bon"]
    assert answers(column(*forms), SCALE)[0] == [5] * len(forms)
    path = column("-2 - Awful", "0 - None", "9 - Don't know", "99 = Refused")
    assert answers(path, SCALE + MISSING)[0] == [-2, 0, None, None]


@pytest.mark.parametrize(
    "cell",
    ["5 kg", "5 or more", "5-10", "5 - 9 hours", "under 5", "5-Jan", "5k", "5-ish", "99 - Andet"],
)
def test_words_that_change_a_number_are_refused(column, cell):
    with pytest.raises(dn.DeniableError, match=r"not a number|may be a code"):
        answers(column("1", cell), SCALE + "clip = true")


def test_either_half_of_a_worded_number_is_a_category(column):
    path = column("1 - Yes", "2 - No")
    assert answers(path, "categories = [1, 2]\n" + OTHER)[0] == [1, 2]
    assert answers(path, 'categories = ["No", "Yes"]\n' + OTHER)[0] == ["Yes", "No"]
    assert answers(column("0 - Yes", "1 - No"), YES_NO)[0] == [True, False]


@pytest.mark.parametrize(
    "pair", ["Checked/Unchecked", "Selected/Not selected", "Да/Нет", "Tak/Nie", "是/否", "J/N"]
)
def test_pairs_of_yes_and_no_on_every_command(column, deniable, pair):
    yes, no = pair.split("/")
    path = column(yes, no, no)
    assert answers(path, YES_NO)[0] == [True, False, False]
    run = deniable("analyze", path, "--answer=q", "--design=direct", "--format=json")
    rows = json.loads(run.out)["questions"]["q"]["estimates"]
    assert {row["category"]: round(row["count"]) for row in rows}[True] == 1


def test_codes_of_languages_are_not_yes_and_no(column):
    assert answers(column("ja"), 'categories = ["da", "no", "sv"]\n' + OTHER)[0] == ["Other"]


def test_no_word_has_two_meanings():
    assert {yes for yes, _ in words.PAIRS}.isdisjoint(no for _, no in words.PAIRS)
    assert [word for word in words.YES_NO if fold(word) != word or is_missing_marker(word)] == []


@pytest.mark.parametrize("cells", [("Y", "T"), ("Ya", "Tak"), ("Y", "N", "S")])
def test_a_word_that_may_not_mean_yes_is_not_counted_so(column, deniable, cells):
    path = column(*cells)
    with pytest.raises(dn.DeniableError, match=r"both be read as yes.*--as-is"):
        answers(path, YES_NO)
    assert "both be read as yes" in deniable("analyze", path, "--answer=q", "--design=direct").err
    run = deniable("simulate", path, "--column=q", "--epsilon=1", "--format=json")
    rows = json.loads(run.out)["questions"]["q"]["estimates"]
    assert {row["category"] for row in rows} == set(cells)


def test_a_newer_word_for_no_is_still_a_label_for_missing(tmp_path):
    survey = dn.Survey.load(survey_for(tmp_path, q=YES_NO + 'missing = "Not selected"'))
    assert "Not selected" in survey.questions["q"].mechanism.categories


@pytest.mark.parametrize(
    ("typed", "label", "is_typo"),
    [
        *[(typed, "Satisfied", True) for typed in ("Satisfeid", "Satsfied", "Sattisfiedd")],
        ("Parttime", "Part-time", True),
        ("Dissatisfied", "Satisfied", False),
        ("Very unlikely", "Very likely", False),
        ("Female", "Male", False),
        ("Atypical", "Typical", False),
        ("Decreased", "Increased", False),
        ("18-25", "18-24", False),
        ("Type B", "Type A", False),
        ("Grade III", "Grade II", False),
        ("> 5", "< 5", False),
        ("やや不満足", "やや満足", False),
    ],
)
def test_only_a_slip_is_called_a_typo(typed, label, is_typo):
    assert typo_of(typed, [label]) == (label if is_typo else None)


@pytest.mark.parametrize("kind", ["category", "multi"])
@pytest.mark.parametrize("length", [15, 80])
def test_a_long_answer_is_shown_where_it_is_wrong(column, kind, length):
    start = "word " * length
    keys = f'type = "{kind}"\ncategories = ["No", "{start}private {start}end"]'
    with pytest.raises(dn.DeniableError, match="word confidential word"):
        answers(column(f"{start}confidential {start}end"), keys)


@pytest.mark.parametrize("keys", ['categories = ["1", "2"]\n', CODES, SCALE, YES_NO])
def test_the_words_taken_as_missing_are_quoted(column, keys):
    notes = answers(column("1", "None", "", "n/a", "None"), keys + MISSING)[1]
    assert "4 of 5 answers" in notes
    assert "Taken as missing: 'None' (2), 'n/a' (1)." in notes


def test_analyze_quotes_them_too(column, deniable):
    run = deniable("analyze", column("yes", "no", "None"), "--answer=q", "--design=direct")
    assert "Taken as missing: 'None' (1)" in run.err


def test_the_holder_alone_is_told_how_many_were_cut(column, deniable, tmp_path):
    path = column("3", "11", "", "-7", "10")
    survey = survey_for(tmp_path, q=SCALE + "clip = true\n" + MISSING)
    run = deniable("randomize", path, "--survey", survey, "-o", tmp_path / "r.parquet")
    assert "2 of 5 answers in column 'q' are outside the range (as on line 3)" in run.err
    assert "clipped" not in run.out + deniable("estimate", tmp_path / "r.parquet").out
    notes = answers(column("abc", "abé"), 'type = "text"\nmax_length = 3\ntruncate = true')[1]
    assert "1 of 2 answers in column 'q' is too long (on line 3)" in notes


def test_simulate_counts_skipped_numbers_apart(column, deniable):
    flags = ["--column=q", "--epsilon=1", "--low=0", "--high=80", "--format=json"]
    run = deniable("simulate", column("30", "", "40", "n/a"), *flags)
    assert json.loads(run.out)["questions"]["q"]["mean"]["true_value"] == 35
    assert "Widen --low and --high" in deniable("simulate", column("", "90"), *flags).err
    run = deniable("simulate", column("long"), "--column=q", "--epsilon=9", "--max-length=3")
    assert "Raise --max-length" in run.err


def test_the_library_advises_no_flag(tmp_path):
    survey = dn.Survey.load(survey_for(tmp_path, q='type = "number"\nlow = 0\nhigh = 2000'))
    with pytest.raises(dn.DeniableError, match="decimal mark") as caught:
        survey.randomize({"q": ["1,234"]})
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    "mechanism",
    [
        dn.UnaryEncoding(["a", "b"], epsilon=1),
        dn.TickAll(["a", "b"], epsilon=1),
        dn.Numeric(0, 1, epsilon=1),
        dn.Strings(epsilon=9, max_length=4),
    ],
)
def test_odd_values_raise_the_package_s_own_error(mechanism):
    domain = mechanism.spec.domain
    calls = [lambda: mechanism.randomize(pa.scalar([1, 2]))]
    calls += [lambda: domain.code(domain.interpret(10**5000))]
    calls += [lambda: mechanism.perturb(pd.NA)] * hasattr(mechanism, "perturb")
    for call in calls:
        with pytest.raises(dn.DeniableError):
            call()


@pytest.mark.parametrize("typed", ["100", "no no"])
def test_a_device_takes_typed_text_that_only_resembles_flags(typed):
    domain = dn.TickAll(["Bus", "Bike", "Train"], epsilon=1, other="Other").encoder.domain
    assert domain.code(domain.interpret(typed)) == domain.code(["Other"])
