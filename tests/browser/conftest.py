import shutil
from pathlib import Path

import pytest

# The made-up host is loopback, but not a secure context: the pages run as they would on a LAN.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP survey.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The address bar's pop-ups are pages too, and cost more than ours. This list replaces
    # Playwright's, so it repeats the features that would go online or upgrade a link to https.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch,Translate",
]
AXE = Path(__file__).parents[2] / ".venv-axe/node_modules/axe-core/axe.min.js"


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def usual_profile(chromium):
    return chromium.new_context(locale="en-US")


@pytest.fixture
def tab(chromium, usual_profile):
    """Opens pages. A script error or a policy violation in any of them fails the test.

    Profiles are slow to make, so only a page with settings gets its own. Tests stay apart by
    answering different surveys.
    """
    opened, errors = [], []

    def new(**settings):
        page = chromium.new_page(**settings) if settings else usual_profile.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        opened.append(page)
        return page

    yield new
    for page in opened:
        page.close()
    usual_profile.set_offline(False)
    assert errors == []


@pytest.fixture(scope="module")
def site(chromium, request, tmp_path_factory):
    """A collector that serves the module's `SURVEYS`."""
    from browser.visiting import serving

    folders = map(tmp_path_factory.mktemp, ("collector", "public"))
    with serving(request.module.SURVEYS, *folders) as served:
        yield served


@pytest.fixture(scope="session")
def barriers():
    """Gives the serious and critical faults that axe-core finds on a page as it stands."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed; `make browser-tools` fetches it")
    source = AXE.read_text("utf-8")

    def find(page):
        if page.evaluate("!window.axe"):
            page.evaluate(f"() => {{ {source} }}")
        found = page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")
        return [
            (fault["id"], [node["html"] for node in fault["nodes"]])
            for fault in found["violations"]
            if fault["impact"] in ("serious", "critical")
        ]

    return find


@pytest.fixture
def check(barriers):
    """At both widths, axe finds nothing and nothing sticks out at the side."""

    def checking(page):
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert barriers(page) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width

    return checking
