"""Labels, translations and designs in a survey file."""

import json
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from support.javascript import run_node

import deniable as dn
from deniable.render.catalogue import sentences
from deniable.survey.wording import RESPONDENT_TOPICS, page_words

PLAIN = """id = "x"
[questions.often]
categories = [1, 2, 3]
missing = "No answer"
protect = false
"""
LABELS = 'labels = ["None", "", "Many, many"]\nordered = true\n'
GERMAN = """[translations.DE]
title = "Umfrage"
questions.often.text = "Wie oft?"
questions.often.labels = ["Nie", "Öfter", "Oft"]
"""
TICKS = 'id = "x"\n[questions.often]\ntype = "multi"\ncategories = [1, 2, 3]\nprotect = false\n'
DESIGN = 'id = "x"\n[questions.a]\ndesign = "{}"\n'


def read(survey, *cells):
    return survey.randomize({"often": list(cells)})["often"].decode().tolist()


def test_wording_is_outside_the_fingerprint_and_the_version(load):
    plain = load(PLAIN)
    worded = load(
        'thanks = "Bye"\ncompletion_url = "https://a.example/?b"\n' + PLAIN + LABELS + GERMAN
    )
    assert (worded.fingerprint, worded.document()["version"]) == (plain.fingerprint, 1)
    assert worded.questions["often"].request == plain.questions["often"].request
    assert dn.Survey.from_document(json.loads(json.dumps(worded.document()))) == worded


def test_a_cell_may_hold_the_code_the_label_or_a_translated_label(load):
    survey = load(PLAIN + LABELS + GERMAN)
    cells = [1, "2", " none ", "ÖFTER", "Many, many", "3 - Oft", "", "NA"]
    assert read(survey, *cells) == [1, 2, 1, 2, 3, 3, "No answer", "No answer"]
    clashing = load(PLAIN + LABELS + GERMAN.replace("Oft", "None"))
    with pytest.raises(dn.DeniableError, match="label of more than one category"):
        read(clashing, "None")


@pytest.mark.parametrize(
    "keys",
    [
        'type = "number"\nlow = 0\nhigh = 9',
        'type = "number"\nbins = [0, 5, 9]',
        'type = "text"\nmax_length = 20',
    ],
)
def test_a_cell_may_hold_the_translated_missing_of_any_type(load, keys):
    german = '[translations.de]\nquestions.often.missing = "Lieber nicht"\n'
    survey = load(PLAIN.replace("categories = [1, 2, 3]", keys) + german)
    translated, blank, given = map(str, read(survey, " lieber nicht", "", "7"))
    assert translated == blank != given
    if "text" not in keys:
        assert str(read(survey, "99 - Lieber nicht")[0]) == blank


@pytest.mark.parametrize(
    ("cell", "hint"),
    [
        ("Many, mayn", "Did you mean 'Many, many'"),
        ("Ofter", "Did you mean 'Öfter'"),
        ("Always", "They are 1, 2, 3, 'No answer', labelled 'None', '2', 'Many, many', 'No"),
    ],
)
def test_an_unlisted_cell_is_compared_with_the_labels(deniable, folder, cell, hint):
    Path("survey.toml").write_text(PLAIN + LABELS + GERMAN, "utf-8")
    Path("a.csv").write_text(f'often\n1\n"{cell}"\n', "utf-8")
    outcome = deniable("randomize", "a.csv", "--survey", "survey.toml", "-o", "r.parquet")
    assert hint in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("keys", "warns"),
    [
        ('categories = ["Oui", "Préfère pas"]\nmissing = "Prefere pas"', True),
        ('categories = [1, 2]\nlabels = ["Un", "Été"]\nother = "Eté"', True),
        ('categories = ["Oui", "Préfère pas"]\nmissing = "Préfère pas"', False),
        ('categories = ["un", "ete"]\nlabels = ["Un", "Été"]\nother = "ete"', False),
    ],
)
def test_describe_warns_of_a_catch_all_that_nearly_names_a_category(deniable, folder, keys, warns):
    Path("survey.toml").write_text(f'id = "x"\nepsilon = 1\n[questions.a]\n{keys}', "utf-8")
    outcome = deniable("describe", "survey.toml")
    assert outcome.status == 0
    assert ("is a category of its own beside" in " ".join(outcome.out.split())) == warns


def test_ticks_may_be_labels_in_one_cell_or_in_headers(load):
    survey = load(TICKS + 'labels = ["Tea", "Milk, warm", "Coffee"]\n')
    ticks = survey.randomize({"often": pd.Series(["Milk, warm, Tea", "3;Tea"])})["often"].decode()
    assert ticks.tolist() == [[True, True, False], [True, False, True]]
    spread = pd.DataFrame({"often_Tea": [1, 1], "often_Milk, warm": [1, 0], "often_Coffee": [0, 1]})
    assert survey.randomize(spread)["often"].decode().tolist() == ticks.tolist()


def test_an_spss_file_is_read_by_its_labels(deniable, folder):
    pyreadstat = pytest.importorskip("pyreadstat")
    Path("survey.toml").write_text(PLAIN + LABELS + GERMAN, "utf-8")
    labels = {"often": {1: "Oft", 2: "Öfter", 3: "Nie"}}
    pyreadstat.write_sav(pd.DataFrame({"often": [1, 1, 2]}), "a.sav", variable_value_labels=labels)
    deniable("randomize", "a.sav", "--survey", "survey.toml", "-o", "r.parquet")
    assert sorted(dn.read_reports("r.parquet")["often"].decode()) == [2, 3, 3]


def test_a_survey_in_another_language(load):
    survey = load(PLAIN + LABELS + GERMAN + 'questions.often.missing = "Keine Angabe"\n')
    assert survey.questions["often"].labels == ("None", "2", "Many, many", "No answer")
    german = survey.in_language("de-AT")
    assert (german.title, german.language, german.fingerprint) == (
        "Umfrage",
        "de",
        survey.fingerprint,
    )
    assert german.questions["often"].text == "Wie oft?"
    assert german.questions["often"].labels == ("Nie", "Öfter", "Oft", "Keine Angabe")
    assert survey.in_language("fr") is survey


def test_words_supply_a_language_that_is_not_shipped(load, deniable, tmp_path):
    words = '[translations.nl.words]\nsend = "Verstuur"\nproblems.offline.title = "Geen net"\n'
    survey = load('language = "nl"\n' + PLAIN + words)
    assert survey.translations["nl"]["words"] == {
        "send": "Verstuur",
        "problems.offline.title": "Geen net",
    }
    described = " ".join(deniable("describe", tmp_path / "survey.toml").out.split())
    assert f"says {len(page_words()) - 2} of its own in English" in described


def test_the_keys_and_placeholders_of_words_stay_as_released():
    """Loading refuses a key that has gone, and a placeholder that has gone or is newly needed."""
    frozen = dn.Survey.load(Path(__file__).parents[1] / "fixtures" / "words.toml")
    assert page_words().keys() == frozen.translations["nl"]["words"].keys(), "Add the new keys."


def test_no_two_topics_of_the_page_share_a_key():
    keys = [key for topic in RESPONDENT_TOPICS for key in sentences()[topic]]
    assert len(keys) == len(set(keys))


def test_a_design_resolves_to_its_probabilities(load):
    survey = load("epsilon = 3\n" + DESIGN.format("unrelated-question:p=0.5,prevalence=1/12"))
    mechanism = survey.questions["a"].mechanism
    assert (mechanism.p, mechanism.q) == (Fraction(13, 24), Fraction(1, 24))
    assert mechanism == dn.designs.unrelated_question(0.5, prevalence="1/12")
    assert survey.document()["version"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + 'labels = ["a", "b"]\n', "2 labels for 4 categories"),
        (PLAIN + "labels = [1, 2, 3]\n", "Each of labels must be a string"),
        (PLAIN + 'labels = ["0", "1", "2+"]\n', "also the name of another category"),
        ('id = "x"\n[questions.a]\ntype = "yes-no"\nlabels = ["a", "b"]\n', r"\[true, false\]"),
        ('language = "German"\n' + PLAIN, "named by its code"),
        ('completion_url = "javascript:alert(1)"\n' + PLAIN, "starts with https://"),
        ('completion_url = "https://a.example:7F3A/"\n' + PLAIN, "must be a whole link"),
        (PLAIN + GERMAN.replace("often.text", "oftne.text"), "Did you mean 'often'"),
        (PLAIN + GERMAN.replace("often.labels", "often.categories"), "with labels ="),
        (
            PLAIN + GERMAN + 'questions.often.other = "Sonst"\n',
            "no other to translate. Add other =",
        ),
        (PLAIN + GERMAN + "[translations.de]\n", "given twice"),
        (PLAIN + '[translations.de-AT.words]\nsend = "Los"\n', "cannot change them"),
        (PLAIN + '[translations.nl.words]\nsned = "Los"\n', "Did you mean 'send'"),
        (PLAIN + '[translations.nl.words]\nat_most = "hoogstens 1%"\n', "same names in braces"),
        (PLAIN + '[translations.nl.words]\nat_most = "{share:a|b}"\n', "same names in braces"),
        (PLAIN + '[translations.nl.words]\nat_most = "{share} {x}"\n', "same names in braces"),
        (DESIGN.format("warner:p=0.7") + "epsilon = 1\n", "epsilon does not go with design"),
        (DESIGN.format("warner:p=0.7") + 'missing = "Skipped"\n', "only yes or no"),
        (DESIGN.format("triangular:p=0.25"), "either answer be given by anyone"),
    ],
)
def test_bad_wording_is_refused_with_the_fix(load, text, message):
    with pytest.raises(dn.DeniableError, match=message):
        load(text)


def test_a_browser_takes_only_a_web_link_from_a_collector(load):
    links = ["https://a.example/done", "javascript:alert(1)", " javascript:1//https://", 5]
    document = load(PLAIN).document()
    cases = [{"survey": document | {"completion_url": link}, "answers": {}} for link in links]
    outcomes = json.loads(run_node("questionnaire.mjs", cases))
    assert [outcome["link"] for outcome in outcomes] == [links[0], "", "", ""]
