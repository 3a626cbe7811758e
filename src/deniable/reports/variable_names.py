"""Names for variables that a file's format allows, as near to the wanted ones as it allows."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, count

from deniable.reports.variables import Variable


def first_characters(text: str, most: int) -> str:
    return text[:most]


def first_bytes(text: str, most: int) -> str:
    """Without a part of a character."""
    return text.encode()[:most].decode(errors="ignore")


@dataclass(frozen=True)
class NameRules:
    """The default takes any name. No two may differ only in case."""

    reserved: re.Pattern[str] | None = None  # With this, a name is letters, digits and _.
    longest: int = sys.maxsize
    cut: Callable[[str, int], str] = first_characters
    # For Stata, pyreadstat names a set of value labels by its variable and its own number. That
    # name must fit too. And if q11's set 0 met q1's set 10, both would get the labels of one.
    names_label_sets: bool = False

    def names(self, variables: Sequence[Variable]) -> list[str]:
        """A name that needs no change has the first pick."""
        stems = [self._legal(variable.name) for variable in variables]
        has_set = [self.names_label_sets and bool(variable.values) for variable in variables]
        set_numbers = list(accumulate(has_set, initial=0))
        names = list(stems)
        taken: set[object] = set()
        for place in sorted(range(len(stems)), key=lambda p: stems[p] != variables[p].name):
            number = str(set_numbers[place]) if has_set[place] else ""
            for name in self._choices(stems[place], self.longest - len(number)):
                claims = {name.casefold(), *[(name + number,)] * has_set[place]}
                if taken.isdisjoint(claims):
                    names[place] = name
                    taken |= claims
                    break
        return names

    def _choices(self, stem: str, longest: int) -> Iterator[str]:
        for end in chain([""], map("_{}".format, count(2))):
            start = self.cut(stem, longest - len(end))
            yield (start if start == stem else start.rstrip("_")) + end

    def _legal(self, name: str) -> str:
        """It starts with a letter, which may be of any script."""
        if self.reserved is None:
            return name
        characters = unicodedata.normalize("NFKC", name)
        spaced = "".join(x if x.isalpha() or x in "0123456789" else " " for x in characters)
        words = spaced.split()
        if not words or words[0][0].isdigit() or self.reserved.fullmatch("_".join(words)):
            words.insert(0, "v")
        return "_".join(words)
