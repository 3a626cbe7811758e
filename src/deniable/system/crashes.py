"""Trying a compiled parser in a process of its own, because damaged files can bring one down."""

import subprocess
import sys

# Ordinary errors are for the caller to meet and explain. A Rust panic is not an `Exception`.
_PROGRAM = """
import sys
try:
    exec(sys.argv[1], {"path": sys.argv[2]})
except Exception:
    pass
except BaseException:
    sys.exit(3)
"""


def crashes(code: str, path: str) -> bool:
    """Whether `code`, which finds the file's name in `path`, ends in a panic or a signal."""
    # -P, or a module that lies beside the user's data would be imported.
    command = [sys.executable, "-P", "-c", _PROGRAM, code, path]
    status = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
    return status not in (0, 1, 2)  # With 1 or 2, it was Python that did not start.
