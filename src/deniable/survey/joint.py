"""The survey file's `tables`: which questions are sent together, and by what law."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from deniable.device.domains.categories import Categories
from deniable.device.errors import InvalidValueError, naming, suggestion
from deniable.device.joint import MAX_TABLES, TABLE_LAWS, table_id
from deniable.device.laws.base import Spec
from deniable.mechanisms.choose import best_of, named
from deniable.survey.question_types import QuestionType


def table_members(
    given: list[list[str]] | str, requests: Mapping[str, QuestionType]
) -> dict[str, tuple[str, ...]]:
    """Each table's sorted members, by its id."""
    if isinstance(given, str):
        able = [name for name, request in requests.items() if not request.why_in_no_table()]
        if len(able) < 2:
            raise InvalidValueError(
                'tables = "pairs" needs two protected yes-no, category or binned questions that '
                "have no epsilon of their own. Move their epsilon to the survey."
            )
        given = [*map(list, combinations(able, 2))]
    if len(given) > MAX_TABLES:
        raise InvalidValueError(
            f"There would be {len(given):,} tables, and the most is {MAX_TABLES:,}. List those "
            'that you need, as in tables = [["occupation", "sex"]].'
        )
    found: dict[str, tuple[str, ...]] = {}
    for names in given:
        id = table_id(members := tuple(sorted(names)))
        with naming(f"table {id!r}"):
            for name in members:
                if name not in requests:
                    fix = suggestion(name, requests)
                    raise InvalidValueError(f"There is no question {name!r}. {fix}")
                if cause := requests[name].why_in_no_table():
                    raise InvalidValueError(f"{name!r} cannot be in a table: {cause}")
            if id in found:
                fix = "Remove one" if found[id] == members else "Rename a question that has a +"
                raise InvalidValueError(f"Two tables have this id. {fix}.")
        found[id] = members
    return found


@lru_cache(256)
def table_law(cells: int, epsilon: Fraction, is_shuffled: bool = False) -> Spec[Categories]:
    """One of the two meets the bound on error. A shuffler allows the first far less noise."""
    names = TABLE_LAWS[:1] if is_shuffled else TABLE_LAWS
    options = [named(name, Categories(cells), epsilon=epsilon) for name in names]
    return best_of(options, None).spec
