"""What may be passed on: findings in which no figure is about fewer than `least` people.

A page shows a total beside its groups, so a small group cannot be left out: subtracting the others
would bring it back. It is merged. Rounds have no total, so a small round is left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

from deniable.device.errors import listing
from deniable.estimation.merging import pooled, unused
from deniable.render.catalogue import say
from deniable.results.groups import Finding


@dataclass(frozen=True)
class Merger:
    least: int
    language: str

    def groups(self, findings: Mapping[str, Finding]) -> dict[str, Finding]:
        return {name: self._merged(finding) for name, finding in findings.items()}

    def rounds(self, findings: Mapping[str, Finding]) -> dict[str, Finding]:
        shown = {}
        for name, finding in findings.items():
            groups = {label: g for label, g in finding.groups.items() if g.n >= self.least}
            if small := [label for label in finding.groups if label not in groups]:
                note = say("groups.rounds_left_out", least=self.least, rounds=listing(small))
                finding = replace(finding, notes=[*finding.notes, note])
            if groups:
                shown[name] = replace(finding, groups=groups)
        return shown

    def _merged(self, finding: Finding) -> Finding:
        labels = list(finding.groups)
        places = pooled([group.n for group in finding.groups.values()], self.least)
        if not places:
            return finding
        groups = dict(finding.groups)
        parts = [groups.pop(labels[place]) for place in places]
        groups[unused(say("groups.others", self.language), groups)] = reduce(add, parts)
        return replace(finding, groups=groups if len(groups) > 1 else {}, notes=[])
