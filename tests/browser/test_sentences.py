"""The pages say what the catalogue says, and round epsilon as Python does."""

import json
import math
import re
import tomllib
from importlib import resources

import numpy as np
import pytest
from support.javascript import run_node

from deniable.collector import pages
from deniable.render.catalogue import languages, sentences
from deniable.render.epsilon import epsilon_meaning, epsilon_text, ratio_text

PAGE_TOPICS = ("collector", "respondent", "form", "parties", "curator", "operator")


def flattened(table, prefix):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}.{key}")
        else:
            yield f"{prefix}.{key}", value


def written(language):
    """A language's own sentences by key, with no English standing in."""
    folder = resources.files("deniable.render") / "sentences" / language
    tables = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in folder.iterdir()}
    return dict(pair for topic, table in tables.items() for pair in flattened(table, topic))


def figures(sentence):
    return set(re.findall(r"\{(\w+)\}", str(sentence)))  # Some entries are lists.


def is_under(key, name):
    return f"{key}.".startswith(f"{name}.")


@pytest.fixture(scope="module")
def named():
    """The sentences, and tables of sentences, that the pages' files name."""
    files = (resources.files("deniable.collector") / "static").iterdir()
    code = "".join(file.read_text("utf-8") for file in files)
    code = re.sub(r'html\(\s*"form\.', "", code)  # An element and its class.
    return set(re.findall(rf'"((?:{"|".join(sentences())})\.[\w.]+)"', code))


def test_every_sentence_that_the_pages_name_is_served(named):
    served = [key for key in written("en") if key.partition(".")[0] in pages._TOPICS]
    assert [name for name in named if not any(is_under(key, name) for key in served)] == []


def test_the_pages_use_all_their_own_sentences(named):
    own = [key for key in written("en") if key.partition(".")[0] in PAGE_TOPICS]
    assert [key for key in own if not any(is_under(key, name) for name in named)] == []


@pytest.mark.parametrize("language", sorted(set(languages()) - {"en"}))
def test_a_translation_has_all_that_the_pages_say_with_the_same_figures(named, language):
    english, translated = written("en"), written(language)
    said = {key for key in english if any(is_under(key, name) for name in named)}
    assert said <= translated.keys() <= english.keys()
    for key, sentence in translated.items():
        optional = {"wide"} if key == "form.up_to" else set()
        assert figures(sentence) - optional == figures(english[key]), key


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """How the served scripts show many epsilons, with those at the edges of rounding."""
    folder = tmp_path_factory.mktemp("static")
    (folder / "package.json").write_text('{"type": "module"}')
    for name, file in pages._static_files().items():
        (folder / name).write_bytes(file.content)
    ratios = [1.0001, 1.1, 1.5, 3.01, 99.9, 999.5, 1e6, 1e9, *range(2, 1002)]
    edges = [*map(math.log, ratios), *np.arange(1, 2001) / 100]
    epsilons = [
        *(edge * factor for edge in edges for factor in (1 - 1e-9, 1, 1 + 2e-16, 1 + 1e-9)),
        *np.exp(np.random.default_rng(1).uniform(math.log(0.001), math.log(900), 5000)),
        0,
    ]
    printed = run_node("epsilon.mjs", {"folder": folder.as_uri(), "epsilons": epsilons})
    return dict(zip(epsilons, json.loads(printed), strict=True))


def test_javascript_rounds_as_python_does(shown):
    def value(text):
        return float(text.replace(",", ""))

    for epsilon, page in shown.items():
        assert page["epsilon"] == epsilon_text(epsilon)
        assert value(page["ratio"]) == value(ratio_text(epsilon)), epsilon
        if epsilon < 20:  # Python writes a ratio above a billion with an exponent.
            assert epsilon_meaning(epsilon).startswith(page["meaning"])


def test_a_ratio_is_rounded_up_but_not_for_a_floats_own_error(shown):
    assert [shown[math.log(ratio)]["ratio"] for ratio in (3, 3.01, 999.5)] == ["3", "3.01", "1,000"]
    assert shown[math.log(3) * (1 + 1e-9)]["ratio"] == "3.01"
