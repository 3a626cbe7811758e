"""Reading a results page as its reader does: by its words."""

import re
from html.parser import HTMLParser

_EMPTY = {"meta", "br", "input"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.parts = tag, attributes, []

    def all(self, name=""):
        """The elements within that have this tag, or this `.class`."""
        found = []
        for part in self.parts:
            if isinstance(part, Element):
                classes = part.attributes.get("class", "").split()
                if name in ("", part.tag, *(f".{one}" for one in classes)):
                    found.append(part)
                found += part.all(name)
        return found

    def one(self, name):
        return self.all(name)[0]

    def words(self, without=()):
        parts = (
            part if isinstance(part, str) else "" if part.tag in without else part.words(without)
            for part in self.parts
        )
        text = "".join(parts)
        return f"{text}\n" if self.tag in ("p", "dd", "dt", "td", "th", "text") else text

    @property
    def text(self):
        return re.sub("[ \n]+", " ", self.words()).strip()

    @property
    def shown(self):
        """Its text before any click."""
        return re.sub("[ \n]+", " ", self.words(("details",))).strip()

    @property
    def figures(self):
        """The numbers in its text, which must be English."""
        found = re.findall(r"[-−]?\d[\d,]*\.?\d*", self.text)
        return [float(text.replace(",", "").replace("−", "-")) for text in found]

    @property
    def rows(self):
        """A table's rows, by label."""
        return {row.one("bdi").text: row for row in self.one("tbody").all("tr")}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].parts.append(element := Element(tag, dict(attributes)))
        if tag not in _EMPTY:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].parts.append(data)


def parsed(html):
    parser = _Parser()
    parser.feed(html)
    (document,) = parser.open
    return document


def page_of(results, language=None):
    return parsed(results.to_html(language)).one("main")
