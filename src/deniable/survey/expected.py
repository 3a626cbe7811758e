"""What a question looks for in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from deniable.device.cells import cell_text, fold
from deniable.device.domains.matching import LabelMatcher
from deniable.survey.resolved import Question
from deniable.survey.value_labels import may_be_cut

MOST_LABELS = 2000  # Past this many, comparing cells with them is slow and says little.


@dataclass(frozen=True)
class Expected:
    """What one question looks for in its column. Several questions may share a column."""

    column: str
    wording: str = ""
    labels: Sequence[str] = ()  # Its declared categories, as text.
    takes: str = "category"  # Or "yes-no", "multi", "number" or "text": its domain's kind.
    catch_alls: Sequence[str] = ()  # Those of the labels that are `missing` and `other`.
    alias: str = ""  # The column to read in a table that has none named `column`.
    shown_as: Mapping[str, str] = field(default_factory=dict, hash=False)  # By their folded words.
    padded_to: int = 0  # The bytes that even a short answer takes, if it is sent as it is.

    @classmethod
    def of(cls, question: Question) -> "Expected":
        categories, kind = question.categories, question.domain.kind
        if categories is None or question.bins:
            width = 0 if question.protect else question.spec.width
            return cls(question.column, question.text, takes=kind, padded_to=width)
        labels = [*map(str, categories.labels[:MOST_LABELS])]
        catch_alls = [str(x) for x in (categories.missing, categories.other) if x is not None]
        named = getattr(getattr(question.domain, "options", question.domain), "named", {})
        shown_as = {text: str(x) for text, x in named.items() if categories.find(x) is not None}
        return cls(question.column, question.text, labels, kind, catch_alls, shown_as=shown_as)

    def label(self, cell: object) -> str | None:
        """The declared label that a cell or a header spells, if any."""
        if not self.labels or cell is None:
            return None
        matcher, declared = self._matching
        found = self.shown_as.get(fold(cell_text(cell))) or matcher.match(cell, None)
        if isinstance(cell, str) and found not in declared and may_be_cut(cell):
            begun = [label for label in declared if fold(label).startswith(fold(cell))]
            found = begun[0] if len(begun) == 1 else None
        return found if isinstance(found, str) and found in declared else None

    @cached_property
    def _matching(self) -> tuple[LabelMatcher, frozenset[str]]:
        return LabelMatcher(self.labels), frozenset(self.labels)
