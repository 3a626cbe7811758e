"""The flags that settle an unclear cell. The library's own errors name none."""

from deniable.device.cells import TWO_NUMBERS
from deniable.device.domains.numbers import LABELLED_OUTSIDE
from deniable.survey import cell_readers, value_labels

_FLAGS = {
    TWO_NUMBERS.fix: "Say which is the decimal mark: --decimal . or --decimal ,",
    cell_readers.MIXED_FLAGS.fix: (
        "If all are flags, in the order of the options, add --ticks flags. "
        "If they list the ticked options, add --as-is."
    ),
    cell_readers.SPACES.fix: (
        "If every space separates two options, add --ticks spaces. If none does, add --as-is."
    ),
    **{
        unclear.fix: f"{unclear.fix} {flag}"
        for unclear, flag in (
            (cell_readers.WRONG_FLAGS, "If it lists the ticked options, add --as-is."),
            (cell_readers.TWO_YESES, "To take each cell as it stands, add --as-is."),
            (value_labels.CUT_ALIKE, "To count it as unlisted, add --as-is."),
            (value_labels.UNLABELLED, "To read it as its code, add --as-is."),
            (LABELLED_OUTSIDE, "For an SPSS or Stata file's bare codes, add --no-labels."),
        )
    },
}


def with_flags(message: str) -> str:
    """The message, with the library's advice turned into a command's."""
    fix = next((fix for fix in _FLAGS if fix in message), None)
    return message if fix is None else message.replace(fix, _FLAGS[fix])
