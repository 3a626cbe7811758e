"""The respondent's page, the curator's page, and the files that they load.

The pages are the same bytes for every survey. Their scripts fetch the survey and put its wording
into text nodes. The only markup that a page takes in is the results page, which `render` escapes.
Links between the files are relative, so a proxy may serve the collector under a path.
"""

import base64
import hashlib
import json
from collections.abc import Collection
from importlib import resources
from pathlib import PurePath
from string import punctuation
from urllib.parse import quote

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from deniable.browser.joining import module_source
from deniable.render.catalogue import languages, say, sentences
from deniable.render.markup import filled

# Not from `mimetypes`, which on Windows can call a script plain text, and browsers then refuse it.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_TOPICS = ("collector", "respondent", "form", "curator", "operator", "privacy", "parties")
_PRIVATE_PATHS = {"curator": "results", "operator": "operator"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-cache",
}
# A page of results is one file with its style inside, and it loads and runs nothing.
RESULTS_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; sandbox",
    **{name: _HEADERS[name] for name in ("Referrer-Policy", "X-Robots-Tag")},
}


def _curator_policy() -> str:
    """Chromium reports the `<style>` of the fetched results, although it is never applied."""
    style = "\n" + filled("frame.css") + filled("results.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _POLICY.replace("style-src 'self'", f"style-src 'self' 'sha256-{digest}'")


class _File:
    def __init__(self, name: str, text: str) -> None:
        if name.endswith(".html"):
            text = jinja2.Template(text, autoescape=True).render(say=say, languages=languages())
        self.content, self.media_type = text.encode(), _MEDIA_TYPES[PurePath(name).suffix]
        self.policy = _curator_policy() if name == "curator.html" else _POLICY
        self.tag = f'"{hashlib.sha256(self.content).hexdigest()[:32]}"'

    def response(self, request: Request, status: int = 200) -> Response:
        headers = _HEADERS | {"ETag": self.tag, "Content-Security-Policy": self.policy}
        if status == 200 and self.tag in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=headers)
        return Response(self.content, status, headers, self.media_type)


def _sentences_module() -> str:
    """A script, so that a page has its sentences before it runs and keeps them offline."""
    catalogue = {
        language: {topic: sentences(language)[topic] for topic in _TOPICS}
        for language in languages()
    }
    return f"export default {json.dumps(catalogue, ensure_ascii=False, indent=1)};\n"


def _static_files() -> dict[str, _File]:
    texts = {
        entry.name: entry.read_text("utf-8")
        for entry in (resources.files(__package__) / "static").iterdir()
        if PurePath(entry.name).suffix in _MEDIA_TYPES
    }
    texts |= {
        "deniable.js": module_source(),
        "sentences.js": _sentences_module(),
        "results.css": filled("results.css"),
    }
    return {name: _File(name, text) for name, text in texts.items()}


def _redirect(path: str, request: Request) -> Response:
    query = f"?{request.url.query}" if request.url.query else ""
    return RedirectResponse(path + query, headers=_HEADERS)


def router(survey_ids: Collection[str], owner: str) -> APIRouter:
    """The routes `/s/{id}`, the owner's page beneath it, and `/static/{name}`."""
    routes = APIRouter(include_in_schema=False)
    files = _static_files()
    pages = {name: files.pop(f"{name}.html") for name in ("respondent", *_PRIVATE_PATHS)}
    respondent = pages["respondent"]

    # An unknown survey gets the page too, which then says so in the reader's language.
    @routes.api_route("/s/{survey_id}", methods=["GET", "HEAD"])
    async def respondent_page(survey_id: str, request: Request) -> Response:
        meant = survey_id.rstrip(punctuation)  # Mail programs take the end of a sentence along.
        if survey_id not in survey_ids and meant in survey_ids:
            return _redirect(meant, request)
        return respondent.response(request, 200 if survey_id in survey_ids else 404)

    @routes.api_route(f"/s/{{survey_id}}/{_PRIVATE_PATHS[owner]}", methods=["GET", "HEAD"])
    async def private_page(survey_id: str, request: Request) -> Response:
        return pages[owner].response(request, 200 if survey_id in survey_ids else 404)

    # Survey ids are not listed: a link is all that keeps strangers from answering.
    @routes.get("/")
    async def front_page() -> Response:
        return Response(say("serve.front_page"), 200, _HEADERS, "text/plain")

    @routes.get("/s/{survey_id}/")
    async def without_slash(survey_id: str, request: Request) -> Response:
        return _redirect(f"../{quote(survey_id, safe='')}", request)

    @routes.api_route("/static/{name}", methods=["GET", "HEAD"])
    async def static_file(name: str, request: Request) -> Response:
        if name not in files:
            return Response("There is no such file.", 404, _HEADERS, "text/plain")
        return files[name].response(request)

    return routes
