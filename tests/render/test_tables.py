import io
import subprocess
import sys

from deniable.render.tables import Displayed, Table
from deniable.render.writers import write_csv


class Hostile(Displayed):
    def as_tables(self):
        return [Table("<i>", ["<u>"], [["<b>\x1b[2J"]], ["<s>"])]


def test_labels_cannot_steer_a_terminal_or_a_notebook():
    assert "<b>\\x1b[2J" in repr(Hostile())
    markup = Hostile()._repr_html_()
    for tag in "iubs":
        assert f"<{tag}>" not in markup
        assert f"&lt;{tag}&gt;" in markup


def test_no_cell_of_a_csv_is_a_formula():
    rows = [{"=head": cell} for cell in ("=1", " @x", "a=", -1.5)]
    write_csv(lambda: rows, stream := io.StringIO())
    assert stream.getvalue().splitlines() == ["'=head", "'=1", "' @x", "a=", "-1.5"]


def test_tables_and_the_help_load_nothing_heavy():
    program = (
        "import sys, deniable.render.tables, deniable.cli\n"
        "deniable.cli.build_app()\n"
        "print(sorted({'numpy', 'jinja2', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
