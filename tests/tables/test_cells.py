"""What a cell's text means."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deniable.device import cells
from deniable.device.domains.categories import Categories


@pytest.mark.parametrize(
    ("typed", "declared"),
    [
        (" SALES\u3000", "Sales"),
        ("Ｓａｌｅｓ", "Sales"),
        ("Cafe\u0301", "Café"),
        ("Don’t  know", "Don't know"),
        ("18–24", "18-24"),
        ("Tech\xa0support", "Tech support"),
        ('="007"', "007"),
        ("\ufeffjob", "job"),
    ],
)
def test_spellings_that_match(typed, declared):
    assert cells.fold(typed) == cells.fold(declared)


def test_spellings_that_stay_apart():
    assert len({*map(cells.fold, ["007", "7", "cafe", "café", "a b", "ab"])}) == 6


@pytest.mark.parametrize(
    ("texts", "meaning"),
    [
        (["yes", "Y", "TRUE", "1", "1.0", "1,0", "1.000", "はい", " Ｙｅｓ "], True),
        (["no", "N", "false", "0", "0.0", "いいえ"], False),
        (["", "2", "-1", "0.5", "maybe"], None),
    ],
)
def test_yes_or_no(texts, meaning):
    assert [cells.yes_or_no(text) for text in texts] == [meaning] * len(texts)


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("1,5", None, "1.5"),
        ("0,125", None, "0.125"),
        ("1.234,5", None, "1234.5"),
        ("1,234,567", None, "1234567"),
        ("1\u202f234,5", None, "1234.5"),
        ("1’234.5", None, "1234.5"),
        ("1,234", ".", "1234"),
        ("1,234", ",", "1.234"),
        ("−１２", None, "-12"),
        ("1,5E+03", None, "1500"),
        ("-$1,234.50", None, "-1234.5"),
        ("($1,234.50)", None, "-1234.5"),
        ("3,25-", None, "-3.25"),
        ("12,50 €", None, "12.5"),
    ],
)
def test_numbers(text, decimal, number):
    assert cells.parse_number(text, decimal) == Decimal(number)


@pytest.mark.parametrize(
    "text", ["", "inf", "1_0", "12%", "(1)", "5-", "1,23,4", "1 234,567,8", "$", "9" * 500]
)
def test_text_that_is_no_number(text):
    assert cells.parse_number(text) is None


def test_a_number_with_two_readings_is_unclear():
    assert cells.parse_number("1,234") is cells.TWO_NUMBERS


@given(number=st.decimals(-(10**9), 10**9, places=3), marks=st.sampled_from([",.", ".,", " ,"]))
def test_a_formatted_number_is_never_misread(number, marks):
    text = f"{number:,}".translate(str.maketrans(",.", marks))
    assert cells.parse_number(text, marks[1]) == number
    guessed = cells.parse_number(text)
    assert guessed == number or isinstance(guessed, cells.Unclear)


@pytest.mark.parametrize(
    ("labels", "typed", "meant"),
    [
        (
            ["Yes", "No", "Unsure"],
            ["Y", True, "FALSE", 1.0, "はい"],
            ["Yes", "Yes", "No", "Yes", "Yes"],
        ),
        (["M", "F"], ["no", "0"], ["no", "0"]),
        (["1.5", "2.50", "7", "007"], ["1,5", 2.5, "7.0", "07"], ["1.5", "2.50", "7", "07"]),
        (["NA", "None"], ["na", "NONE", "n/a"], ["NA", "None", None]),
    ],
)
def test_labels_survive_the_way_a_spreadsheet_rewrites_them(labels, typed, meant):
    assert [Categories(labels).interpret(cell) for cell in typed] == meant
