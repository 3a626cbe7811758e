"""The files of a bundle for JavaScript. A survey's text enters them only as JSON."""

import json
import re
from importlib import resources
from typing import Any

from deniable.bundle.plan import Plan
from deniable.bundle.sources import sources
from deniable.device.link import parse_link
from deniable.device.question import Question
from deniable.device.survey import Survey
from deniable.render.epsilon import delta_text, epsilon_text

_HEADER = "// Written by `deniable bundle`. To change it, edit the survey and run that again.\n\n"
_VALUE_TYPES = {"yes-no": "boolean", "number": "number", "text": "string"}


def files(plan: Plan) -> dict[str, str]:
    survey, link = plan.survey, parse_link(plan.url)
    settings = {
        "folder": link.folder_name,
        "rounds": survey.collection.rounds,
        "lateDays": survey.collection.late_days,
        "optOut": plan.consent == "opt-out",
        "kinds": [[name, question.domain.kind] for name, question in survey.questions.items()],
    }
    pinned = {
        "link": f"{link.origin}{link.prefix}/s/{link.survey_id}",
        "lifetimeBudget": plan.lifetime_budget,
        "survey": survey.document(),
    }
    own = {
        "settings.js": _module(settings),  # Apart, since every launch reads it.
        "pinned.js": _module(pinned),
        "questions.d.ts": _types(plan),
        "browser.d.ts": 'export * from "./index.js";\n',
    }
    return {
        **dict(sources(resources.files("deniable.browser"), "device/", ".js")),
        **dict(sources(resources.files(__package__) / "runtime", "", ".js", ".ts")),
        **{name: _HEADER + text for name, text in own.items()},
        "package.json": json.dumps(_package(plan.name), indent=2) + "\n",
    }


def _module(values: dict[str, Any]) -> str:
    return "".join(f"export const {k} = {json.dumps(v, indent=2)};\n" for k, v in values.items())


def _package(name: str) -> dict[str, Any]:
    return {
        "name": re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "telemetry",
        "private": True,
        "type": "module",
        "types": "./index.d.ts",
        "exports": {"types": "./index.d.ts", "node": "./index.js", "default": "./browser.js"},
        "browser": {"./index.js": "./browser.js"},
        "engines": {"node": ">=20"},
    }


def _types(plan: Plan) -> str:
    values = additions = ""
    for name, question in plan.survey.questions.items():
        kind, one = question.domain.kind, _value_type(question)
        several = f" | ReadonlyArray<{one}> | ReadonlySet<{one}>" if kind == "multi" else ""
        line = f"  {json.dumps(name)}: {one}{several};\n"
        values += line
        additions += line if kind in ("multi", "number") else ""
    return _both_epsilons(plan.survey) + (
        f"export interface Values {{\n{values}}}\n\nexport interface Additions {{\n{additions}}}\n"
    )


def _both_epsilons(survey: Survey) -> str:
    if not (shuffler := survey.shuffler):
        return ""
    return (
        f"/**\n * Mixed by the shuffler among {shuffler.crowd:,} devices, a report has a central "
        f"epsilon of {epsilon_text(shuffler.epsilon)} (delta {delta_text(shuffler.delta)}).\n"
        " * If it works with the collector, or the crowd is made up, only the local epsilon of "
        f"{epsilon_text(survey.epsilon)} holds.\n */\n"
    )


def _value_type(question: Question) -> str:
    if (kind := question.domain.kind) in _VALUE_TYPES:
        return _VALUE_TYPES[kind]
    listed = question.spec.domain.describe()["categories"]
    return " | ".join(map(json.dumps, listed)) if isinstance(listed, list) else "number"
