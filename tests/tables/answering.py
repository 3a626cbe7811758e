"""Reading a file for a survey's questions, and seeing what each row became."""

import math

import numpy as np

import deniable as dn
from deniable.tables import ReadOptions
from deniable.tables.answers import prepared_batches


def survey_for(folder, **questions):
    """Every question reads the column q."""
    tables = (f'[questions.{n}]\ncolumn = "q"\nepsilon = 9\n{k}\n' for n, k in questions.items())
    path = folder / "survey.toml"
    path.write_text('id = "s"\n' + "".join(tables), encoding="utf-8")
    return path


def answers_to(path, questions, **options):
    """For each question its rows' labels, sets of labels or numbers; and the notes."""
    asked = dn.Survey.load(survey_for(path.parent, **questions)).questions
    found, notes = {name: [] for name in asked}, []
    for prepared, _ in prepared_batches(path, asked, ReadOptions(**options), note=notes.append):
        for name, question in asked.items():
            found[name] += _shown(question, prepared[name])
    return found, "\n".join(notes)


def answers(path, keys, **options):
    found, notes = answers_to(path, {"q": keys}, **options)
    return found["q"], notes


def _shown(question, rows):
    if question.type == "number":
        return [None if math.isnan(number) else number for number in rows.tolist()]
    if question.type == "text":
        return [question.mechanism.encoder.label(row.tobytes()) for row in rows]
    labels = question.mechanism.categories
    if question.type == "multi":
        bits = np.unpackbits(rows, axis=1, bitorder="little")
        return [{labels[place] for place in np.flatnonzero(row)} for row in bits]
    return [labels[code] for code in rows.tolist()]
