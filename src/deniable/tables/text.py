"""Text in any encoding and with any line ends, as UTF-8 with line feeds."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from deniable.device.cells import fold
from deniable.device.errors import InvalidValueError
from deniable.render.catalogue import say
from deniable.system.encodings import UNICODE, likeliest
from deniable.tables import limits
from deniable.tables.options import Request
from deniable.tables.source import Source

CHUNK = 2 << 20
_LOOK_AHEAD = 1 << 16

# What Excel and older programs write, with handicaps: the rarer must read better to be chosen.
_LEGACY = {
    "cp1252": 0.0,
    "cp932": 1.05,
    **{f"cp{page}": 1.05 for page in (1250, 1251, 1253, 1254, 1255, 1256, 1257)},
    **dict.fromkeys(["cp949", "gb18030", "cp950", "euc_jp"], 2.0),
    **dict.fromkeys(["mac_roman", "cp850", "iso8859_15"], 1.5),
    **dict.fromkeys(["iso8859_2", "cp852"], 3.0),  # In effect, only if they show the labels.
}
# UTF-16 without its mark. Nearly any bytes are valid in it, and all of them pair up.
_UNMARKED = {"utf_16_le": 3.0, "utf_16_be": 3.0}
# The same encodings with the characters that Windows adds, which files so labelled often have.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
# Up to 256 bytes that end with a whole character, whichever the encoding.
_WHOLE_CHARACTERS = re.compile(rb"(?:.{4}){0,63}..[^\xd8-\xdb][\0-\x7f]|.{0,256}", re.DOTALL)
# Fixed-width fields are filled up with zero bytes. Anywhere else they mean that data was lost.
_PADDING = re.compile(rb'(?<![\0\n])\0{1,255}+(?=[,;\t|"\r\n])')
_NOT_TEXT = (
    "has zero bytes, so this is a damaged file or not a table. Save it as CSV, xlsx or Parquet; "
    "if it is UTF-16 text, add --encoding utf-16-le."
)


class _UnreadableError(Exception):
    """The text ends here. The message continues "The text on line 4 ..."."""


class Lines:
    """A window that moves through a text. `text` holds whole lines, from line `number` on."""

    def __init__(self, source: Source, request: Request) -> None:
        self._chunks = _chunks(source, request)
        self._partial = b""
        self.text = b""
        self.number = 1
        self.ended = False  # Nothing comes after `text`.
        while len(self.text) < CHUNK // 2 and not self.ended:
            self.fill()
        self.text = self.text.removeprefix(codecs.BOM_UTF8)

    def fill(self) -> None:
        """Add at least one line, unless there are no more."""
        while not self.ended:
            if len(self.text) + len(self._partial) > limits.MAX_ROW + CHUNK:
                whole = self.text.count(b"\n") if len(self._partial) > len(self.text) else 0
                start = self._partial if whole else self.text + self._partial
                raise limits.row_too_long(self.number + whole, start)
            try:
                chunk = next(self._chunks, None)
            except _UnreadableError as error:
                line = self.number + self.text.count(b"\n")
                raise InvalidValueError(f"The text on line {line} {error}") from None
            if chunk is None:
                self.ended = True
            elif end := chunk.rfind(b"\n") + 1:
                self.text = b"".join((self.text, self._partial, memoryview(chunk)[:end]))
                self._partial = chunk[end:]
                return
            else:
                self._partial += chunk

    def advance(self, size: int, lines: int) -> None:
        self.text, self.number = self.text[size:], self.number + lines

    def skip(self, lines: int) -> None:
        target = self.number + lines
        while self.number < target and (self.text or not self.ended):
            *skipped, rest = self.text.split(b"\n", target - self.number)
            self.advance(len(self.text) - len(rest), len(skipped))
            self.fill()


def _chunks(source: Source, request: Request) -> Iterator[bytes]:
    """Pieces of the text, cut anywhere. The last one ends with a line feed."""
    held, ended = b"", True
    for piece in _as_utf8(source, request):
        text = held + piece
        # What these mean depends on what follows. Old programs end a file with Ctrl-Z.
        whole = text.rstrip(b"\r\x1a\0")
        whole, held = (whole, text[len(whole) :]) if len(text) - len(whole) < 256 else (text, b"")
        if b"\r" in whole:
            # CR CR LF is one line end, written through two layers that each added a CR.
            whole = whole.replace(b"\r\n", b"\n")
            if b"\r" in whole:
                whole = whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in whole:
            whole = _PADDING.sub(b"", whole)
            if (zero := whole.find(b"\0")) >= 0:
                yield whole[:zero]
                raise _UnreadableError(_NOT_TEXT)
        if whole:
            ended = whole.endswith(b"\n")
            yield whole
    if b"\0" in held and ended:
        raise _UnreadableError(_NOT_TEXT)
    if last := b"\n" * (held.count(b"\r") or not ended):
        yield last


def _as_utf8(source: Source, request: Request) -> Iterator[bytes]:
    chunks: Iterator[bytes] = iter(lambda: source.stream.read(CHUNK), b"")
    encoding = _stated_encoding(source.head, request.options.encoding)
    if encoding is None:
        # ASCII reads alike in every candidate, so the choice waits for the first other byte.
        for chunk in chunks:
            if not chunk.isascii():
                break
            yield chunk
        else:
            return
        more = source.stream.read(_LOOK_AHEAD)
        encoding = guessed_encoding(chunk + more + b"\n" * (len(more) < _LOOK_AHEAD), request)
        chunks = chain([chunk + more], chunks)
    decoder = codecs.getincrementaldecoder(encoding)()
    for chunk in chain(chunks, [b""]):
        state = decoder.getstate()
        if encoding == "utf_8" and not state[0] and chunk.isascii():
            yield chunk
            continue
        try:
            yield decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            if encoding == "utf_8" and b"\0" in chunk:
                yield chunk[: chunk.index(b"\0")].decode(errors="ignore").encode()
                raise _UnreadableError(_NOT_TEXT) from None
            decoder.setstate(state)
            decoder.errors = "ignore"
            good = max(getattr(error, "start", 0) - len(state[0]), 0)
            yield decoder.decode(chunk[:good]).encode(errors="replace") + b" "
            raise _UnreadableError(
                f"is not valid {_title(encoding)}. Name the file's encoding, as in --encoding "
                "windows-1252 or --encoding shift_jis. If it mixes two, save it again as UTF-8."
            ) from None


def _stated_encoding(head: bytes, given: str | None) -> str | None:
    """A byte-order mark outranks the flag: it cannot be there by chance."""
    start, found = _WHOLE_CHARACTERS.findall(head)[0], None
    if b"\0" in start:
        found = likeliest(start, UNICODE | dict.fromkeys(_LEGACY, 0.0) | _UNMARKED)
    elif not start.isascii():
        found = likeliest(start, UNICODE)
    if found in ("utf_8_sig", "utf_16", "utf_32"):
        return found.removesuffix("_sig")
    given = given and codecs.lookup(given).name.replace("-", "_")
    if given == "utf_16" or (found in _UNMARKED and not given):
        return likeliest(start, _UNMARKED)
    return given and _SUPERSETS.get(given, given)


def guessed_encoding(text: bytes, request: Request) -> str:
    """The candidates are those in which the text shows most of the words that are expected."""
    if _is_mostly_utf_8(text) or b"\0" in _PADDING.sub(b"", text.rstrip(b"\0")):
        return "utf_8"  # Whatever is wrong with it is about to be refused, with its line.
    cells = dict.fromkeys(re.split(rb'[\0\t\n\r",;]', text)[:-1])  # The last may be cut off.
    sample = b" ".join([cell for cell in cells if not cell.isascii()][:1000])
    known = [*(request.columns or ()), *request.wording, *request.labels]
    words = [fold(word) for word in known if not word.isascii()][:2000]
    shown = {}
    for name in ("utf_8", *_LEGACY):
        reading = fold(sample.decode(name, "replace"))
        shown[name] = sum(len(word) for word in words if word in reading)
    candidates = {name: _LEGACY[name] for name in _LEGACY if shown[name] == max(shown.values())}
    if not candidates:
        return "utf_8"
    encoding = likeliest(sample, candidates)
    request.note(say("reading.encoding", encoding=_title(encoding)))
    return encoding


def _is_mostly_utf_8(text: bytes) -> bool:
    """Whether any bad bytes are strays. Another encoding would then garble all the rest."""
    lines = b"\n".join(dict.fromkeys(text.splitlines()))
    valid = lines.decode(errors="ignore")
    strays = len(lines.decode(errors="replace")) - len(valid)
    letters = len(valid) - len(valid.encode("ascii", "ignore"))
    return letters > strays or letters == strays == 1


def _title(encoding: str) -> str:
    name = codecs.lookup(encoding).name
    return "Shift_JIS" if name == "cp932" else re.sub("^CP(?=125)", "Windows-", name.upper())
