"""The functions that a bundle gives an app.

Only `start` and `flush` lead to a report, and neither reads a recorded value to decide. All that
randomizes or sends is in `reporting`, which a launch with nothing to send never loads.
"""

import os
import sys
import time
from collections.abc import Callable

from .journal import OPEN, Folder, Journal, default_folder
from .rounds import DAY, round_at

_LONGEST_TEXT = 4096  # No question sends more.
_LARGEST = 1e100  # No range is wider.
# The bundle is loaded by its path, so that none of the app's own code runs again.
_CHILD = """
import sys
bundle = sys.modules["bundle"] = type(sys)("bundle")
bundle.__path__ = [sys.argv[1]]
sys.path += sys.argv[3:]
from bundle.device.reporting import report_quietly
from bundle.pinned import PINNED
report_quietly(PINNED, sys.argv[2])
"""


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false")


def _is_barred() -> bool:
    return is_set("DO_NOT_TRACK") or is_set("CI")


class _Quietly:
    """An app must not fail because of its telemetry. `preview` tells of the last error."""

    problem = ""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self.problem = str(error)
        return not is_set("DENIABLE_STRICT")


class Telemetry:
    """`pinned` gives the link, the budget and the survey as JSON. `kinds` is by question id."""

    def __init__(
        self,
        pinned: Callable[[], str],
        *,
        folder_name: str,
        rounds: str,
        late_days: int,
        kinds: dict[str, str],
        opt_out: bool,
        seals: bool = False,
    ) -> None:
        self._pinned = pinned
        self._folder_name = folder_name
        self._rounds = rounds
        self._late_days = late_days
        self._kinds = kinds
        self._opt_out = opt_out
        self._seals = seals
        self._quietly = _Quietly()
        self._folder = self._folder_in(default_folder())
        self._started = False
        self._unsaved_choice: bool | None = None

    def start(self, state_dir: "str | os.PathLike[str] | None" = None) -> None:
        """Call this first, at every launch. It gives this round a report, and sends past ones."""
        with self._quietly:
            if state_dir is not None:
                self._folder = self._folder_in(os.path.abspath(os.path.expanduser(state_dir)))
            self._started = True
            if self._unsaved_choice is not None:
                self._store_choice(self._unsaved_choice)
            self._begin()

    def set(self, question: str, value: object) -> None:
        """The last value of the round counts."""
        self._record("set", question, value)

    def add(self, question: str, value: object) -> None:
        """Tick an option, or add to a number."""
        self._record("add", question, value)

    def observe(self, question: str, value: object) -> None:
        """One of the round's values counts, drawn uniformly."""
        self._record("observe", question, value)

    def consent(self, allowed: bool | None = None) -> bool | None:
        """Store the person's choice, or with no argument read it. `None` means not yet asked."""
        with self._quietly:
            if not isinstance(allowed, bool | None):
                raise TypeError("consent takes True or False.")
            if allowed is not None:
                self._store_choice(allowed)
                if self._started:
                    self._begin()
            return self._choice()
        return False

    def preview(self) -> str:
        """What is recorded so far, and what it will cost."""
        with self._quietly:
            from .preview import preview

            if not self._is_on():
                return "Reporting is off: nothing is recorded or sent."
            return preview(self._pinned(), self._folder, self._round(), self._quietly.problem)
        return f"Reporting has stopped. {self._folder.path}: {self._quietly.problem}"

    def flush(self) -> bool:
        """End this round and send now. It waits for the network, and says if all was delivered."""
        with self._quietly:
            if self._is_on():
                from .reporting import Reporter

                with Journal(self._folder) as journal:
                    journal.drop_before(self._round(self._late_days))
                    journal.end(self._round())
                return Reporter(self._pinned(), self._folder).report()
        return False

    def _folder_in(self, state_dir: str) -> Folder:
        return Folder(os.path.join(os.path.expanduser(state_dir), self._folder_name))

    def _round(self, days_ago: int = 0) -> int:
        return round_at(self._rounds, time.time() - days_ago * DAY)

    def _choice(self) -> bool | None:
        if _is_barred() or self._unsaved_choice is False:
            return False
        return self._folder.choice()

    def _is_on(self) -> bool:
        choice = self._choice()
        # Without a home folder, state would be lost with each change of the working folder.
        return (self._opt_out if choice is None else choice) and os.path.isabs(self._folder.path)

    def _store_choice(self, allowed: bool) -> None:
        """A choice holds for this process until it is on disk, in the folder that `start` names."""
        if allowed and _is_barred():
            return  # Or an image built in CI would agree for all who run it.
        self._unsaved_choice, folder = allowed, self._folder
        if not allowed and not folder.has("refused"):
            folder.unmark("allowed")  # This much works on a full disk.
            folder.unmark("erased")
            folder.mark("refused")
        # Also before agreeing again, in case a kill cut it short.
        if folder.has("refused") and not folder.has("erased"):
            from .reporting import erase

            erase(folder)
            folder.mark("erased")
        if allowed:
            folder.mark("allowed")
            folder.unmark("refused")
        if self._started:
            self._unsaved_choice = None

    def _begin(self) -> None:
        if not self._is_on():
            return
        with Journal(self._folder) as journal:
            journal.drop_before(self._round(self._late_days))
            journal.begin(self._round())
            is_due = journal.claim_sending(time.time())
        if is_due:
            self._send_in_background()

    def _record(self, how: str, question: str, value: object) -> None:
        with self._quietly:
            value = self._checked(how, question, value)
            if not self._is_on():
                return
            with Journal(self._folder) as journal:
                round = self._round()
                # Asked again under the lock, so that nothing follows another process's erasing.
                if journal.stage(round) in (None, OPEN) and self._is_on():
                    before = journal.read(round, question)
                    if (after := _updated(how, value, *before)) != before:
                        journal.write(round, question, *after)

    def _checked(self, how: str, question: str, value: object) -> object:
        """As JSON can hold it. No error quotes the value, since errors end up in crash reports."""
        if (kind := self._kinds.get(question)) is None:
            raise ValueError(f"{how} was given no question's id. Use one of {list(self._kinds)}.")
        if how == "add" and kind not in ("multi", "number"):
            raise ValueError(f"add is for ticks and numbers. Use set for {question!r}.")
        if kind == "multi":
            several = value if isinstance(value, list | tuple | set | frozenset) else [value]
            return [_plain(question, option, (str, int)) for option in several]
        types = {"number": (int, float), "text": (str,), "yes-no": (bool,)}
        return _plain(question, value, types.get(kind, (str, int)))

    def _send_in_background(self) -> None:
        import subprocess
        import threading

        program = os.path.basename(sys.executable or "").lower()
        is_frozen = getattr(sys, "frozen", False) or "__compiled__" in globals()
        if is_frozen or not program.startswith(("python", "pypy")):
            threading.Thread(target=self._send_here, daemon=True).start()
            return
        bundle = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        flags = "-ISB" if sys.dont_write_bytecode else "-IS"
        # It has only the standard library, unless it must find `cryptography` where the app would.
        paths = filter(os.path.isabs, sys.path if self._seals else [])
        child = subprocess.Popen(
            [sys.executable, flags, "-c", _CHILD, bundle, self._folder.path, *paths],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=self._folder.path,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=child.wait, daemon=True).start()  # Or it would stay a zombie.

    def _send_here(self) -> None:
        with self._quietly:
            from .reporting import report_quietly

            report_quietly(self._pinned(), self._folder.path)


def _plain(question: str, value: object, types: tuple[type, ...]) -> object:
    if not isinstance(value, types) or value != value:
        wanted = " or ".join(kind.__name__ for kind in types)
        raise TypeError(f"{question!r} takes {wanted}; got a {type(value).__name__} that is none.")
    if isinstance(value, int | float):
        return min(max(value, -_LARGEST), _LARGEST)
    return str.__str__(value)[:_LONGEST_TEXT]


def _updated(how: str, value: object, old: object, observed: int) -> tuple[object, int]:
    if how == "observe":  # Keeping the nth with chance 1/n leaves each equally likely.
        is_kept = int.from_bytes(os.urandom(16)) % (observed + 1) == 0
        return value if is_kept else old, observed + 1
    if how == "add" and isinstance(value, list) and isinstance(old, list):
        return old + [option for option in value if option not in old], 0
    if how == "add" and isinstance(value, int | float) and isinstance(old, int | float):
        return old + value, 0
    return value, 0
