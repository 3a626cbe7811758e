"""Running the examples of a checkout: those in its README and docs, and its example scripts.

Each page runs in order in the current folder. Python blocks share a namespace, and the `$ deniable`
lines of console blocks must succeed. A block after `<!-- file: NAME -->` is written to NAME, and
one after `<!-- not run: why -->` is left alone.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib

matplotlib.use("Agg")

BLOCK = re.compile(
    r"(?:<!-- (file|not run): (.*?) -->\n+)?^```(\w*)\n((?s:.*?))^```$", re.MULTILINE
)
COMMAND = re.compile(r"^\$ deniable ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
OUTPUT = re.compile(r"\n+```text\n((?s:.*?))^```$", re.MULTILINE)


def run_text(text, deniable):
    """For each example that shows output: its block, where that output is, and what it printed."""
    namespace, outputs = {"__name__": "__main__"}, []
    for block in BLOCK.finditer(text):
        marker, name, language, body = block.groups()
        if marker == "file":
            Path(name).write_text(body, "utf-8")
        elif not marker and language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(body, namespace)
            if shown := OUTPUT.match(text, block.end()):
                outputs.append((block, shown.span(1), printed.getvalue()))
        elif not marker and language == "console":
            for command in COMMAND.finditer(text, *block.span(4)):
                outcome = deniable(*shlex.split(command[1].replace("\\\n", ""), comments=True))
                assert outcome.status == 0, f"{command[1]}\n{outcome.err}"
                if command[2]:
                    outputs.append((block, command.span(2), outcome.err + outcome.out))
    return outputs
