"""From the results and their survey to the page for lay readers."""

from collections.abc import Mapping
from dataclasses import replace

from deniable.estimation.base import BaseEstimate
from deniable.estimation.estimate import unadjusted
from deniable.estimation.number_noisy import without_unshown
from deniable.render.charts import Asked
from deniable.render.display import Json
from deniable.render.page import Section, results_page
from deniable.render.voice import Voice
from deniable.results.groups import Finding, Group
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey


def for_page(finding: Finding) -> Finding:
    """Without `--consistent`: the page makes figures possible itself, and shows these too."""

    def change(estimate: BaseEstimate) -> BaseEstimate:
        return without_unshown(unadjusted(estimate))

    estimate = change(finding.estimate)
    if estimate is finding.estimate:
        return finding
    groups = {
        key: group.then(change) if isinstance(group, Group) else change(group)
        for key, group in finding.groups.items()
    }
    return replace(finding, estimate=estimate, groups=groups)


def page_of(document: Json, survey: Survey | None, language: str) -> str:
    """For the lazy document of what `for_page` gave."""
    voice, questions = Voice.of(language), survey.questions if survey else {}
    numbers = {name: at for at, name in enumerate(questions or document["questions"], 1)}
    sections = []
    for name, entry in document["questions"].items():
        asked, by = (
            _asked(name, numbers[name], questions),
            _asked(entry.get("by", ""), 0, questions),
        )
        whole = replace(entry["groups"], limit=None) if "groups" in entry else {}
        sections.append(Section(voice, document, asked, entry, by, whole))
    if survey is None:
        return results_page(voice, document, sections)
    epsilon = survey.epsilon if any(question.protect for question in questions.values()) else None
    return results_page(voice, document, sections, survey.title, survey.language, epsilon)


def _asked(name: str, number: int, questions: Mapping[str, Question]) -> Asked:
    if (question := questions.get(name)) is None:
        return Asked(number, name)
    variance = question.mechanism.decoder.worst_variance() if question.protect else None
    return Asked(number, question.text or name, question.bins is not None, variance)
