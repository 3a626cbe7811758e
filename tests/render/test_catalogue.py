import re
from pathlib import Path

import pytest

import deniable as dn
from deniable.planning.explanation import explanation
from deniable.render import catalogue
from deniable.render.catalogue import look_up, say, sentences
from deniable.render.display import mechanism_text


def test_every_sentence_that_the_source_names_is_in_the_catalogue():
    named = re.compile(rf"""["']((?:{"|".join(sentences())})(?:\.\w+)+)["']""")
    source = Path(dn.__file__).parent
    texts = (path.read_text("utf-8") for end in ("py", "html") for path in source.rglob(f"*.{end}"))
    keys = {key for text in texts if "say(" in text for key in named.findall(text)}
    keys = {key for key in keys if not key.endswith((".html", ".css", ".js"))}
    assert len(keys) > 50
    assert all(map(look_up, keys))


def test_english_stands_in_for_what_a_language_lacks(tmp_path, monkeypatch):
    for language, text in {"xx": 'a = "eins"', "en": 'a = "one"\nb = "{n} people"'}.items():
        (tmp_path / language).mkdir()
        (tmp_path / language / "topic.toml").write_text(f"[part]\n{text}")
    monkeypatch.setattr(catalogue, "_FOLDER", tmp_path)
    assert say("topic.part.a", "xx") == "eins"
    assert say("topic.part.b", "xx", n=1234) == "1,234 people"
    assert say("topic.part.a", "../xx") == "one"


def test_braces_in_a_figure_stay_as_they_are():
    assert say("results.round", round="{round}") == "Round {round}."


@pytest.mark.parametrize(
    ("mechanism", "said", "unsaid"),
    [
        (dn.RandomizedResponse(), '"yes" with probability 75% if', "one category"),
        (dn.RandomizedResponse(["a", "b"], p=0.8, q=0.3, yes="a"), '"a" with probability 80', '"b'),
        (dn.RandomizedResponse(3, epsilon=20), "probability 99.99999959%", "100%"),
        (dn.Numeric(0, 9, epsilon=1), "a number from 0 to 9", "missing"),
        (dn.Numeric(0, 9, epsilon=1, missing=0), "A missing answer counts as 0.", "nearer end"),
        (dn.Numeric(0, 9, epsilon=1, missing="x", clip=True), "window of its own", "counts as x"),
        (dn.Strings(epsilon=2, max_length=4, truncate=True), "is cut short", "missing"),
        (dn.TickAll(["a", "b"], epsilon=1), "whether it is ticked", "each is"),
        (dn.Repeated(3, epsilon=1, permanent_epsilon=2), "tick or a blank", "options"),
    ],
)
def test_an_explanation_says_only_what_applies(mechanism, said, unsaid):
    text = explanation(mechanism.to_dict(), report_bits=1, permanent_epsilon="2")
    assert said in text
    assert unsaid not in text


def test_a_mechanism_with_no_entry_is_named_and_explained():
    assert mechanism_text("toy") == "toy"
    text = explanation({"mechanism": "toy", "p": "2/3", "q": "1/10"}, report_bits=5)
    assert re.findall(r"\d[\d.%]*", text) == ["5", "66.7%", "10%."]
    assert explanation({"mechanism": "toy"}, report_bits=5).endswith("report of 5 bits.")
