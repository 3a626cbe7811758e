"""How the respondent's page reads a typed number, and what it says of a number's report."""

import numpy as np
import pytest
from browser.visiting import expect, visit

import deniable as dn

AMOUNT = '[questions.amount]\ntype = "number"\nlow = -10\nhigh = 5000\nprotect = false\n'
SURVEYS = dict.fromkeys(["typing", "switching"], AMOUNT + 'missing = "No answer"')

EVERYWHERE = {
    7.5: ["7,5", "7.5", " +7.50 ", "７．５", "７。５", "7、5", "٧٫٥", "٧،٥", "۷٫۵", "७.५", "07,5"],
    -7.5: ["-7,5", "−7.5", "– 7,5", "ー７．５", "\u200e-7.5"],
    1000: [
        "1000",
        "1 000",
        "1\u202f000",
        "1’000",
        "١٬٠٠٠",
        "1,000.0",
        "1.000,0",
        "1 000,000",
        "1000.",
    ],
    0.125: ["0,125", "0.125", ",125", ".125"],
    1234.567: ["1234,567", "1234.567", "1.234,567", "1 234.567"],
    1_200_000: ["1,200,000", "1.200.000", "12,00,000"],
}
NO_NUMBER = ["7:30", "7 30", "7h30", "5'11", "1/2", "½", "10²", "3-4", "1.2.3", "1,,0", "12,34,5"]
NO_NUMBER += ["-", ".", "1e3", "0x10", "Infinity", "5k", "5%", "--5", "1.000 000,5,", "1,000 000"]


@pytest.fixture
def call(site, tab):
    """Calls a function of the page's scripts with each list of arguments."""
    page = visit(tab(), site.link("typing"))
    script = """async ([file, name, calls]) => {
      const module = await import(`../static/${file}`);
      return calls.map((parts) => module[name](...parts));
    }"""
    return lambda file, name, calls: page.evaluate(script, [file, name, calls])


def test_a_text_is_read_only_if_it_can_mean_one_number(call):
    def meanings(texts, *tags):
        found = call("numerals.js", "meanings", [[text, tags] for text in texts])
        return dict(zip(texts, found, strict=True))

    clear = {text: [value] for value, texts in EVERYWHERE.items() for text in texts}
    for tags in (["en"], ["de"], ["ar-EG", "fr"], ["not a tag"]):
        assert meanings(clear, *tags) == clear
        assert meanings(NO_NUMBER, *tags) == {text: [] for text in NO_NUMBER}
    unclear = ["1.000", "1,250"]
    assert meanings(unclear, "en", "ja") == {"1.000": [1], "1,250": [1250]}
    assert meanings(unclear, "de", "fr-FR") == {"1.000": [1000], "1,250": [1.25]}
    for tags in (["de", "en-US"], ["es", "es-MX"], ["de", "de-CH"]):
        assert meanings(unclear, *tags) == {"1.000": [1, 1000], "1,250": [1.25, 1250]}


def test_what_is_not_one_number_is_asked_about_and_never_taken_for_a_skip(site, tab):
    page = visit(tab(), site.link("typing") + "?lang=de")
    field, problem = page.get_by_role("textbox"), page.locator(".problem:visible")
    field.fill("7:30")
    page.click("#send")
    expect(problem).to_contain_text("schreibt man 7,5")
    field.fill("1.125")  # The page is German, and the browser American.
    expect(problem).to_contain_text("entweder 1,1250 oder 1125")
    field.fill("5001")
    expect(problem).to_contain_text("von -10 bis 5000")
    field.fill("7,5")
    expect(problem).to_have_count(0)
    field.hover()
    page.mouse.wheel(0, 120)
    field.press("ArrowUp")
    page.click("#send")
    expect(page.locator(".chips")).to_have_text("7,5")


def test_a_number_keeps_its_meaning_when_the_language_changes(site, tab):
    page = visit(tab(), site.link("switching"))
    page.get_by_role("textbox").fill("1,250")
    expect(page.locator(".number")).to_have_text("Read as 1250")
    page.select_option("#language", "de")
    expect(page.get_by_role("textbox")).to_have_value("1250")
    page.click("#send")
    expect(page.locator(".chips")).to_have_text("1250")


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_receipts_range_holds_the_answers_that_send_the_report_most_often(call, scale):
    answers = (np.geomspace if scale == "log" else np.linspace)(10, 9000, 2001)
    for epsilon in (0.5, 2, 6):
        for target in ("mean", "distribution"):
            mechanism = dn.Numeric(10, 9000, epsilon=epsilon, target=target, scale=scale)
            chances = mechanism.kernel.channel.laws_at(np.linspace(-1, 1, len(answers))).T
            points = [[mechanism.to_dict(), point] for point in range(len(chances))]
            for ends, chance in zip(call("leaning.js", "leaning", points), chances, strict=True):
                likelier = answers[chance > (chances.max() + chances.min()) / 2]
                width = likelier[-1] - likelier[0]
                assert ends == pytest.approx(
                    likelier[[0, -1]], abs=width / 20 + 0.003 * ends[1] + 5
                )
