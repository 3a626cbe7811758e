"""What an app shows a person who asks what it will report."""

import json
import math

from .errors import counted, printable
from .exact import shown_epsilon
from .journal import OPEN, Folder, Journal
from .reporting import Reporter
from .rounds import name_of_round
from .shuffling import Shuffler


def preview(pinned: str, folder: Folder, round: int, problem: str) -> str:
    """It opens every state file, so it raises if one of them stops the reports."""
    with Journal(folder) as journal:
        stage, values = journal.stage(round), journal.values(round)
    reporter = Reporter(pinned, folder)
    survey, cost = reporter.survey, reporter.cost()
    name = name_of_round(str(survey.collection.rounds), round)
    if stage == OPEN:
        lines = [f"Recorded for {name}, to be sent after it ends:"]
        for id, question in survey.questions.items():
            value = json.dumps(values[id], ensure_ascii=False) if id in values else "nothing"
            lines.append(f"  {id}: {value}{'' if question.protect else ' (sent without noise)'}")
    else:
        lines = [f"{name} {'has had no start' if stage is None else 'has ended'} on this device."]
    if any(unit.protect for unit in survey.units.values()):
        limit = f"of at most {cost.budget:g}" if math.isfinite(cost.budget) else "with no limit"
        spent = f"{shown_epsilon(cost.lifetime)}, {limit}"
        if survey.shuffler:
            kind = "Central" if reporter.central_epsilon else "Local"
            lines += _two_parties(survey.shuffler, reporter.origin, survey.epsilon)
            lines.append(f"{kind} epsilon spent so far: {spent}.")
        else:
            lines.append(
                f"A report has epsilon {shown_epsilon(survey.epsilon)}. Spent so far: {spent}."
            )
        if survey.budget_per == "lifetime":
            lines.append("An answer that is new to this device adds its permanent epsilon to that.")
    if queued := reporter.queued():
        lines.append(f"Not yet delivered: {counted(queued, 'report')}.")
    if refusal := reporter.last_refusal():
        lines.append(f"The last report was dropped. {refusal}")
    if problem:
        lines.append(f"A call failed: {problem}")
    return "\n".join(map(printable, lines))


def _two_parties(shuffler: Shuffler, origin: str, local: float) -> list[str]:
    return [
        f"Reports go sealed to a shuffler, {origin}, which sees who takes part.",
        f"The collector gets them only mixed, from {shuffler.crowd:,} devices or more.",
        f"Against the collector, a report has a central epsilon of "
        f"{shown_epsilon(shuffler.epsilon)} (delta {shuffler.delta:g}).",
        f"If the two work together, or the crowd is made up, only its local epsilon of "
        f"{shown_epsilon(local)} holds.",
    ]
