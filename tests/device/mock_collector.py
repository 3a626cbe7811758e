"""A loopback collector that can be told to lie and to fail, and the surveys that it serves."""

import json
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.surveys import parse_survey

JOBS = ["Sales", "Tech-support", "Farming", "Army", "Craft", "Clerk"]


@cache
def survey(top="", question="epsilon = 1", more="", id="work"):
    return parse_survey(survey_text(top, question, more, id))


def survey_text(top="", question="epsilon = 1", more="", id="work"):
    return f'id = "{id}"\n{top}\n[questions.job]\ncategories = {JOBS}\n{question}\n{more}'


def in_rounds(kind, permanent=2):
    return survey(f'rounds = "{kind}"', f"epsilon = 1\npermanent_epsilon = {permanent}")


def reply(status, document=None, **headers):
    """A scripted answer to one request."""

    def send(handler):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        handler.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return send


def error(status, code, **headers):
    return reply(status, {"error": {"code": code, "message": "No."}}, **headers)


def hang_up(handler):
    """End the connection with no reply."""


class Mock(ThreadingHTTPServer):
    """`on_get` and `on_post`, when set, take the place of an honest reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.link = f"http://127.0.0.1:{self.server_port}/s/work"
        self.serve(survey())
        self.on_get = self.on_post = None
        self.requests = []  # Of (request line, headers, body).
        self.ended = threading.Event()

    def serve(self, served, **changes):
        self.document = served.document() | {"closed": False, "round": None} | changes

    def go_offline(self):
        self.on_get = self.on_post = hang_up

    def go_online(self):
        self.on_get = self.on_post = None

    @property
    def bodies(self):
        return [body for _, _, body in self.requests if body]

    @property
    def submissions(self):
        return [entry for body in self.bodies for entry in json.loads(body)["submissions"]]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(b"", self.server.on_get or reply(200, self.server.document))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        counts = {"accepted": body.count(b'"reports":'), "duplicates": 0}
        self._answer(body, self.server.on_post or reply(200, counts))

    def _answer(self, body, send):
        self.server.requests.append((self.requestline, dict(self.headers), body))
        with suppress(OSError):  # The client is meant to walk away from some replies.
            send(self)

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_collector():
    with Mock() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
            thread.join()
