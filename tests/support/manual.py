"""Running a page as its reader would: in an empty folder, with the services that it starts."""

import re
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from collector.running import running
from shuffler.both import shuffling
from support.transcripts import with_real_output

PORTS = {"serve": 8000, "shuffle": 8001}
CURATOR = "https://survey.example.org"  # On an operator's page, someone else runs the collector.


def run_page(page, folder, deniable):
    """The page's text, with the output that it really gives. A service goes on until it ends."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as servers:
        patch.chdir(folder)
        patch.setenv("XDG_STATE_HOME", str(folder))
        patch.syspath_prepend(folder)  # For a bundle, which these variables would turn off.
        for variable in ("CI", "DO_NOT_TRACK"):
            patch.delenv(variable, raising=False)
        ports = _free_ports()

        def shuffle(link, *options, **settings):
            if link.startswith(CURATOR):
                survey = page.parents[1] / "examples" / "shuffled.toml"
                link = link.replace(CURATOR, servers.enter_context(running(folder, survey)).url)
            server = servers.enter_context(shuffling(folder, link, options=options, **settings))
            return server.out + server.err

        def command(name, *arguments):
            if name not in ports:
                return deniable(name, *arguments)
            settings = {"token": None, "port": ports[name]}
            if name == "serve":
                links = servers.enter_context(running(folder, options=arguments, **settings)).out
            else:
                links = shuffle(*arguments, database="shuffler.db", **settings)
            if token := re.search(r"#token=(\S+)", links):
                patch.setenv("DENIABLE_TOKEN", token[1])
            return SimpleNamespace(status=0, err="", out=re.sub(r"(#token=)\S+", r"\1...", links))

        shown = _moved(page.read_text("utf-8"), PORTS, ports)
        return _moved(with_real_output(shown, command), ports, PORTS)


def _free_ports():
    """To stand in for those that the pages name."""
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORTS]
        return {name: one.getsockname()[1] for name, one in zip(PORTS, listeners, strict=True)}


def _moved(text, old, new):
    for name in PORTS:
        text = text.replace(f"127.0.0.1:{old[name]}", f"127.0.0.1:{new[name]}")
    return text
