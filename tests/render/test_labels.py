"""What people wrote cannot steer a screen or pass for something else, in any output."""

import csv
import io
import itertools
import json
import re
import sys
import warnings

import matplotlib
import pytest

import deniable as dn
from deniable.device.errors import counted, listing, printable
from deniable.render import fonts
from deniable.render.catalogue import say
from deniable.render.labels import escaped, shown_labels

STEERING = "\x00\x07\x08\r\x1b\x7f\x85\x9b\u2028\u2029\u202a\u202d\u202e\u2066\u2069"
HOSTILE = f"a{STEERING[1:]}b"
FLAG = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
ORDINARY = ["مرحبا", "שלום\u200f!", "می\u200cخواهم", "👩\u200d👧", FLAG, "営業", "C:\\temp"]


def is_safe(text):
    return not set(text) & set(STEERING)


def test_only_what_steers_is_spelled_out():
    assert printable(STEERING + "\udcff").isascii()
    assert is_safe(printable(STEERING))
    assert shown_labels(ORDINARY) == ORDINARY
    for text in ORDINARY[:-1]:
        assert listing([text]) == str(dn.DeniableError(repr(text))) == f"'{text}'"
    assert listing(["a\u200cb"]) == r"'a\u200cb'"


def test_a_backslash_that_cannot_pass_for_a_code_stays_single():
    assert list(map(escaped, [r"bin\x64", r"D:\u1234", r"a\x1b"])) == [
        r"bin\x64",
        r"D:\u1234",
        r"a\\x1b",
    ]


def test_no_two_texts_are_escaped_alike():
    pieces = ["\\", "x1b", "\x1b", "u202e", "\u202e"]
    texts = {"".join(parts) for n in range(6) for parts in itertools.product(pieces, repeat=n)}
    assert len(set(map(escaped, texts))) == len(texts)


@pytest.mark.parametrize("twin", ["é a ", "é  a", "é\u200b a", "é\xa0a", "e\u0301 a", "é a\ufe0f"])
def test_labels_that_differ_invisibly_are_quoted(twin):
    plain, other, apart = shown_labels(["é a", twin, "b"])
    assert (plain, apart) == ("'é a'", "b")
    assert other.endswith(" '") or "\\" in other


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = json.dumps([HOSTILE, *ORDINARY], ensure_ascii=False)
    labels = re.sub(f"[{STEERING}]", lambda found: f"\\u{ord(found[0]):04x}", labels)
    first = json.dumps(HOSTILE).replace("\x7f", "\\u007f")
    (tmp_path / "s.toml").write_text(
        f'id = "s"\ntitle = {first}\nepsilon = 16\n[questions.pick]\ntext = {first}\n'
        f'categories = {labels}\n[questions.word]\ntype = "text"\nmax_length = 5',
        "utf-8",
    )
    rows = [
        {"pick": HOSTILE, "word": "\x1b\u202e\x07", "site": site, "said": said}
        for site, said in itertools.product([HOSTILE, ORDINARY[2]], ["yes", "no"])
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) * 500)


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_every_command_is_safe(files, deniable, form, tmp_path):
    name = "r\x1b\u202e.parquet" if sys.platform != "win32" else "r\u202e.parquet"
    flags = ["--survey", "s.toml", "--keep", "site", "--insecure-seed", 1]
    outcomes = [deniable("randomize", "a.jsonl", *flags, "-o", name)]
    for command in (
        f"estimate {name} --by site --html page.html",
        "describe s.toml",
        "plan s.toml --respondents 100",
        "simulate a.jsonl --survey s.toml",
        "analyze a.jsonl --answer said --by site --design warner:p=0.8",
        "analyze a.jsonl --formula said~site --design warner:p=0.8",
    ):
        outcomes.append(deniable(*command.split(), "--format", form))
    assert [outcome.status for outcome in outcomes] == [0] * 7, outcomes[-1].err
    outcomes += [deniable("estimate", name, name), deniable("demo", name)]
    assert all(is_safe(outcome.out + outcome.err) for outcome in outcomes)
    page, estimated = (tmp_path / "page.html").read_bytes().decode(), outcomes[1].out
    assert is_safe(page)
    assert all(text in page and text in estimated for text in ORDINARY[:-1])
    if form == "json":
        questions = json.loads(estimated)["questions"]
        assert questions["word"]["estimates"][0]["category"] == "\x1b\u202e\x07"
    elif form == "csv":
        assert r"\x1b\u202e\x07" in [
            row["category"] for row in csv.DictReader(io.StringIO(estimated))
        ]


def test_reprs_and_errors_are_safe():
    mechanism = dn.UnaryEncoding([HOSTILE, "b"], epsilon=1)
    estimate = mechanism.aggregate(mechanism.randomize([HOSTILE])).estimate()
    with pytest.raises(dn.DeniableError) as caught:
        dn.estimate(HOSTILE)
    shown = [repr(estimate), estimate._repr_html_(), repr(estimate[HOSTILE]), str(caught.value)]
    assert is_safe("".join(shown))


def test_a_regressions_levels_stay_text():
    data = {"y": [1, 0, 0, 1] * 30, "x": ["a", "a", f"z<i>{HOSTILE}", f"z<i>{HOSTILE}"] * 30}
    fit = dn.analysis.logit("y ~ x", data, dn.designs.warner(0.9))
    assert is_safe(repr(fit) + fit._repr_html_())
    assert "&lt;i&gt;" in fit._repr_html_()


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", r"\u55b6\u696d"), ("cp932", "営業")])
def test_an_estimate_prints_on_a_windows_stream(encoding, label, monkeypatch):
    mechanism = dn.RandomizedResponse(["営業", "é😀"], epsilon=9)
    estimate = mechanism.aggregate(mechanism.randomize(["営業"] * 99)).estimate()
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    print(estimate, flush=True)
    printed = stream.buffer.getvalue().decode(encoding)
    assert label in printed
    assert "#" * 16 in printed


def draw(labels):
    matplotlib.use("Agg")
    mechanism = dn.UnaryEncoding(labels, epsilon=2)
    ax = mechanism.aggregate(mechanism.randomize(labels * 50)).estimate().plot()
    ax.figure.canvas.draw()
    matplotlib.pyplot.close(ax.figure)
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_plot_uses_an_installed_font_that_has_the_script():
    if all(fonts._not_in(font.fname, {"営"}) for font in fonts._installed()):
        pytest.skip("no Japanese font is installed")
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box that it draws.
        assert draw(["営業", "\x1b$"]) == ["営業", r"\x1b$"]


def test_a_plot_says_when_no_font_has_the_script(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    with pytest.warns(UserWarning, match="No installed font has '営'"):
        assert draw(["営", "b"]) == [r"\u55b6", "b"]


def test_a_count_agrees_with_its_noun():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [say("page.answers", n=n) for n in (1, 21)] == ["1 answer", "21 answers"]
    mechanism = dn.Strings(epsilon=1, max_length=1, alphabet="a")
    reports = mechanism.randomize(["a"])
    assert repr(reports).startswith(
        "<1 report from <Strings: text of up to 1 byte from 1 character,"
    )
    assert repr(mechanism.aggregate(reports)).startswith("<Tally of 1 report from")
