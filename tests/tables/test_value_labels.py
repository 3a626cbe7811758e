"""Codes or labels, and the text of SPSS and Stata files."""

import json

import pandas as pd
import pyreadstat
import pytest
from tables.answering import answers, answers_to
from tables.reading import read, refusal

import deniable as dn
from deniable.tables import labelled

HOME = {1: "Rented", 2: "Owned", 3: "Other"}
OTHER, MISSING = 'other = "Other"\n', 'missing = "No answer"\n'
YES_NO, SCALE = 'type = "yes-no"\n', 'type = "number"\nlow = 0\nhigh = 10\n'


@pytest.fixture(params=["sav", "dta"])
def coded(request, tmp_path, monkeypatch):
    """A file whose column q has each labelled code once, or else the codes that are given."""
    monkeypatch.setattr(labelled, "_BATCH_CELLS", 2)

    def write(labels, codes=None, **more):
        columns = {"q": (list(labels) if codes is None else codes, labels), **more}
        frame = pd.DataFrame({name: column[0] for name, column in columns.items()})
        named = {name: column[1] for name, column in columns.items()}
        writer = getattr(pyreadstat, f"write_{request.param}")
        writer(frame, tmp_path / "data", variable_value_labels=named)
        return tmp_path / "data"

    return write


@pytest.mark.parametrize(
    ("labels", "keys", "expected"),
    [
        (HOME, "categories = [1, 2]\n" + OTHER, [1, 2, "Other"]),
        (HOME, "categories = [1, 2, 3]\n" + OTHER, [1, 2, 3]),
        (HOME, 'categories = ["1", "2", "Other"]', ["1", "2", "Other"]),
        (HOME, 'categories = ["Owned", "Rented"]\n' + OTHER, ["Rented", "Owned", "Other"]),
        (HOME, 'type = "multi"\ncategories = [1, 2]\n' + OTHER, [{1}, {2}, {"Other"}]),
        (HOME, 'type = "text"\nmax_length = 9', ["Rented", "Owned", "Other"]),
        ({0: "None", 1: "Some", 9: "No answer"}, "categories = 2\n" + MISSING, [0, 1, "No answer"]),
        ({1: "2", 2: "3", 3: "4"}, "categories = [2, 3, 4]", [2, 3, 4]),
        ({1: "5", 2: "7", 3: "10", 4: "20"}, "categories = [1, 2, 5, 7, 10, 20]", [5, 7, 10, 20]),
        ({1: "Yes", 2: "No"}, YES_NO, [True, False]),
        ({0: "Yes", 1: "No"}, YES_NO, [True, False]),
        ({0: "Never used", 1: "Used"}, YES_NO, [False, True]),
        ({0: "None", 1: "Any"}, YES_NO + MISSING, [False, True]),
        ({0: "None", 10: "Worst"}, SCALE + MISSING, [0, 10]),
        ({1: "Low", 2: "Low", 9: "High"}, SCALE, [1, 2, 9]),
        ({0: "None", 9: "Don't know", 99: "Refused"}, SCALE + MISSING, [0, None, None]),
        ({0: "Declined a lot", 1: "Unknown to me", 5: "Not sure"}, SCALE + MISSING, [0, 1, 5]),
        ({7: "Declined to answer", 8: "Not sure", 9: "Missing"}, SCALE + MISSING, [None] * 3),
        ({1: "None", 2: "5", 3: "10 - Worst"}, SCALE + MISSING, [0, 5, 10]),
    ],
)
def test_a_question_takes_what_fits_it(coded, labels, keys, expected):
    assert answers(coded(labels), keys)[0] == expected


@pytest.mark.parametrize(
    ("labels", "codes", "keys", "cause"),
    [
        ({0: "Yes, often", 1: "No"}, None, YES_NO, "'Yes, often'"),
        ({1: "Never", 2: "Once"}, None, YES_NO, "'Never'"),
        ({99: "Sin respuesta"}, [3, 99], SCALE + "clip = true", "may be a code.*--no-labels"),
        ({9: "Refused"}, [3, 9], SCALE, "'Refused' .* is missing"),
        ({1: "0 to 4", 2: "5 to 10"}, None, SCALE, "'0 to 4' .* not a number"),
        ({1: "0 - None", 11: "10 - Worst"}, [1, 5], SCALE, "has no label.*--as-is"),
    ],
)
def test_codes_that_could_mislead_are_refused(coded, labels, codes, keys, cause):
    with pytest.raises(dn.DeniableError, match=cause):
        answers(coded(labels, codes), keys)


def test_questions_on_one_column_choose_apart(coded):
    questions = {"a": "categories = [1, 2, 3]", "b": 'categories = ["Rented", "Owned", "Other"]'}
    found, notes = answers_to(coded(HOME), questions | {"c": SCALE})
    assert found == {"a": [1, 2, 3], "b": list(HOME.values()), "c": [1, 2, 3]}
    assert (notes.count("as codes"), notes.count("through its value labels")) == (1, 1)


def test_a_kept_column_has_labels_whatever_the_questions_declare(coded, deniable, save, tmp_path):
    path = coded(HOME, region=([1, 2, 1], {1: "North", 2: "South"}))
    survey = save('id = "s"\nepsilon = 1\n[questions.q]\ncategories = [1, 2, 3]', "survey.toml")
    deniable("randomize", path, "--survey", survey, "--keep=region", "-o", tmp_path / "r.parquet")
    assert list(pd.read_parquet(tmp_path / "r.parquet").region) == ["North", "South", "North"]


def test_simulate_reads_a_scale_by_its_numbers(coded, deniable):
    path = coded({0: "None", 10: "Worst"}, [0, 0, 2, 10])
    run = deniable(
        "simulate", path, *["--column=q", "--epsilon=1", "--low=0", "--high=10", "--format=json"]
    )
    assert json.loads(run.out)["questions"]["q"]["mean"]["true_value"] == 3


@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        ({1: "Yes", 2: "No", 9: "Refused"}, "--yes=1 --no=2 --missing=9"),
        ({1: "Did", 2: "Never", 9: "Refused"}, "--yes=did --no=2 --missing=Refused"),
        ({1: "Yes", 2: "No", 9: "Refused"}, "--missing=9"),
        ({1: "Did", 0: "None", 9: "N/A"}, ""),
    ],
)
def test_analyze_takes_a_code_or_its_label(coded, deniable, labels, flags):
    yes, no, absent = labels
    path = coded(labels, [yes, no, no, absent], form=([1, 1, 1, 1], {1: "Paper"}))
    fixed = "--answer=q --arm=form --design=1=direct --format=json"
    run = deniable("analyze", path, *fixed.split(), *flags.split())
    entry = json.loads(run.out)["questions"]["q"]
    assert {row["category"]: round(row["count"]) for row in entry["estimates"]}[True] == 1
    assert entry["n"] == 3


def test_a_predictor_with_labelled_ends_is_a_number(coded, deniable):
    pain, sex = [0, 3, 10, 5] * 6, [1, 1, 2] * 8
    more = {"pain": (pain, {0: "None", 10: "Worst"}), "sex": (sex, {1: "F", 2: "M"})}
    path = coded({0: "No", 1: "Yes"}, ([0, 1, 1, 0, 1] * 5)[:24], **more)
    run = deniable("analyze", path, "--formula=q ~ pain + sex", "--design=direct", "--format=json")
    fit = json.loads(run.out)["questions"]["q"]["regression"]
    assert ({term["term"] for term in fit["terms"]}, fit["n"]) == (
        {"Intercept", "pain", "sex[T.M]"},
        24,
    )


def spss_with_cut(tmp_path, options):
    """Each label is cut at 120 bytes, wherever that falls."""
    path, stand_ins = tmp_path / "cut.sav", dict(enumerate("XYZ"[: len(options)], 1))
    labels = {code: letter * 120 for code, letter in stand_ins.items()}
    pyreadstat.write_sav(pd.DataFrame({"q": [*labels]}), path, variable_value_labels={"q": labels})
    content = path.read_bytes()
    for label, option in zip(labels.values(), options, strict=True):
        content = content.replace(label.encode(), option.encode()[:120].ljust(120))
    path.write_bytes(content)
    return path


def declaring(options):
    return f"categories = {json.dumps(options, ensure_ascii=False)}\n{OTHER}"


@pytest.mark.parametrize("encoding", [None, "utf_8"])
@pytest.mark.parametrize("long", ["word " * 30 + "end", "a" + "営業" * 25, "a" + "é" * 70])
def test_a_label_cut_by_spss_is_the_option_that_it_begins(tmp_path, long, encoding):
    options = ["Short", long]
    assert (
        answers(spss_with_cut(tmp_path, options), declaring(options), encoding=encoding)[0]
        == options
    )


def test_options_that_are_cut_alike_are_never_merged(tmp_path):
    options = ["word " * 30 + end for end in ("up", "down")]
    path = spss_with_cut(tmp_path, options)
    for declared in (options, [options[0], "Short"]):
        with pytest.raises(dn.DeniableError, match=r"cut short.*Declare the codes.*--as-is"):
            answers(path, declaring(declared))
    assert answers(path, declaring(options), as_is=True)[0] == ["Other", "Other"]
    assert answers(path, "categories = [1, 2]")[0] == [1, 2]
    assert len(set(read(path, "q").cells)) == 2


def old_stata(tmp_path, word, encoding, version=117):
    """The word is a label, a short string and, where the format has them, a long one."""
    size, path = len(word.encode(encoding)), tmp_path / "old.dta"
    cells = ["X" * size, "b"]
    frame = pd.DataFrame({"label": pd.Categorical(cells), "brief": cells, "essay": cells})
    long = {"convert_strl": ["essay"]} if version > 114 else {}
    frame.to_stata(path, version=version, write_index=False, **long)
    path.write_bytes(path.read_bytes().replace(b"X" * size, word.encode(encoding)))
    return path


@pytest.mark.parametrize("version", [114, 117])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Продажи", "cp1251"), ("영업부", "euc_kr"), ("Cafés", "mac_roman"), ("営業", "utf_8")],
)
def test_the_encoding_of_a_stata_file_is_obeyed(tmp_path, word, encoding, version):
    path = old_stata(tmp_path, word, encoding, version)
    for column in ("label", "brief", "essay"):
        assert read(path, column, encoding=encoding).cells == [word, "b"]


def test_an_old_stata_file_s_encoding_is_guessed_aloud(tmp_path):
    path = old_stata(tmp_path, "Продажи", "cp1251")
    found = read(path, "brief", labels=["Продажи"])
    assert (found.cells[0], "--encoding" in found.noted) == ("Продажи", True)
    assert "not valid utf-8" in refusal(path, "brief", encoding="utf-8")
