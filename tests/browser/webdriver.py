"""Firefox by WebDriver, and the manual's nginx in front of a collector. All is on loopback."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{Path(names[0]).name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def soon(find, what):
    """The first truthy value that `find` gives."""
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline, what() if callable(what) else what
        time.sleep(0.03)
    return found


@contextmanager
def listening(command, port):
    def is_up():
        assert process.poll() is None, f"{command[0]} stopped"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            soon(is_up, f"{command[0]} did not start")
            yield
        finally:
            process.terminate()


@contextmanager
def nginx_before(server, folder):
    """The manual's configuration, with only its ports and certificate changed."""
    nginx, port = program("nginx", "/usr/sbin/nginx"), free_port()
    certificate = [program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=127.0.0.1"]
    files = [
        "-keyout",
        folder / "survey.example.org.key",
        "-out",
        folder / "survey.example.org.pem",
    ]
    subprocess.run([*certificate, "-newkey", "rsa:2048", *files], check=True, capture_output=True)
    manual = (ROOT / "docs/deployment.md").read_text("utf-8")
    site = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    site = re.sub(r"/etc/ssl(/private)?", str(folder), site)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8000", server.url)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch}\n{site} }}")
    with listening([nginx, "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://127.0.0.1:{port}"


@contextmanager
def firefox(folder):
    """It reads German, looks up no host name, and saves downloads in `folder`."""
    binary = program("firefox-esr", "firefox")
    driver, port = program("geckodriver", ROOT / ".venv-gecko/bin/geckodriver"), free_port()
    styles = folder / "profile/chrome/userChrome.css"  # So that a window can be a phone's width.
    styles.parent.mkdir(parents=True)
    styles.write_text(":root { min-width: 0 !important } #navigator-toolbox { display: none }")
    preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "intl.accept_languages": "de-DE,de",
        "toolkit.legacyUserProfileCustomizations.stylesheets": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    arguments = ["-headless", "-profile", str(folder / "profile")]
    options = {"binary": binary, "args": arguments, "prefs": preferences}
    wanted = {"alwaysMatch": {"acceptInsecureCerts": True, "moz:firefoxOptions": options}}
    with (
        listening([driver, "--port", port, "--websocket-port", 0], port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
    ):
        reply = http.post("/session", json={"capabilities": wanted}).raise_for_status()
        session = f"/session/{reply.json()['value']['sessionId']}"
        try:
            yield Firefox(http, session)
        finally:
            http.delete(session)


class Firefox:
    def __init__(self, http, session):
        self._http, self._session = http, session

    def do(self, command, **body):
        reply = self._http.post(f"{self._session}/{command}", json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def run(self, script, *arguments):
        return self.do("execute/sync", script=script, args=arguments)

    def go(self, url, width):
        self.do("url", url="about:blank")
        self.do("window/rect", width=width, height=900)
        self.do("url", url=url)
        assert self.run("return innerWidth") == width

    def element(self, selector, text=""):
        """The first visible element with this text in it, once there is one."""
        script = """const [selector, text] = arguments;
            return [...document.querySelectorAll(selector)]
              .find((one) => one.checkVisibility() && one.textContent.includes(text));"""
        return soon(
            lambda: self.run(script, selector, text),
            lambda: f"No {selector} says {text!r} in: {self.run('return document.body.innerText')}",
        )

    def click(self, selector, text=""):
        self.do(f"element/{self.element(selector, text)[ELEMENT]}/click")

    def type(self, selector, text):
        field = self.element(selector)[ELEMENT]
        self.do(f"element/{field}/clear")
        self.do(f"element/{field}/value", text=text)

    def text(self):
        return self.run("return document.body.innerText")

    def overflows(self):
        return self.run("return document.documentElement.scrollWidth > innerWidth")
