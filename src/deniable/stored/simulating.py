"""Trying a collection on a file of true answers, a batch at a time, here or on a cluster."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from deniable.bulk.randomness import RandomSource
from deniable.device.domains.numbers import MISSING_FIX, OUTSIDE_FIX
from deniable.device.domains.texts import TOO_LONG_FIX
from deniable.device.errors import InvalidValueError, naming
from deniable.planning.observed import Observed, count_cells, merge_counts
from deniable.planning.survey_simulation import SurveyRuns
from deniable.planning.trial import Trial
from deniable.render.display import MOST_ROWS
from deniable.render.plot import check_plot_path, plot_comparison, plot_questions, save_plot
from deniable.render.tables import Printout
from deniable.reports.randomizing import refuse_reports
from deniable.results.model import Results, document_of
from deniable.survey.survey import Survey
from deniable.system.paths import expand, protect_inputs
from deniable.system.progress import Progress, no_progress
from deniable.tables import ReadOptions, display_name, open_table
from deniable.tables.answers import BadAnswerError, prepared_batches

_ADVICE = {
    MISSING_FIX: "Give a file and not a pipe, or a --survey whose question has missing.",
    OUTSIDE_FIX: "Widen --low and --high, or give a --survey whose question has clip.",
    TOO_LONG_FIX: "Raise --max-length, or give a --survey whose question has truncate.",
}


def simulate_file(
    file: str, options: ReadOptions, note: Callable[[str], None], progress: Progress, **asked: Any
) -> Results | Printout:
    """`asked` has the fields of a `Trial`."""
    trial = Trial(**asked)
    note = cache(note)  # The file may be read twice, and each thing is said once.
    refuse_reports(expand(file))
    if trial.plot is not None:
        protect_inputs(trial.plot, [file, trial.survey])
        check_plot_path(trial.plot)

    def over_file(work: Callable[..., Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Do the work on the whole file here, or on each part of it on a cluster."""
        if trial.scheduler is None:
            return work(file, RandomSource(trial.insecure_seed), progress, note=note)
        from deniable.cluster.answers import reduce_table

        return reduce_table(trial.scheduler, file, work, merge, trial.insecure_seed, progress)

    def on_survey(survey: Survey) -> Results:
        work = partial(_simulate, survey, trial.runs, options=options)
        return over_file(work, SurveyRuns.merged).results(trial.estimator)

    result: Results | Printout
    if (survey := trial.declared()) is None:
        texts = over_file(partial(_count, str(trial.column), options=options), merge_counts)
        with naming(display_name(file)):
            observed = Observed.from_cells(texts, note)
        result = trial.on_observed(observed, progress)
    else:
        result = on_survey(survey) if trial.survey else _on_flags(trial, file, on_survey)
    if trial.plot is not None and isinstance(result, Results):
        save_plot(plot_questions(document_of(result, MOST_ROWS)), trial.plot)
    elif trial.plot is not None:
        save_plot(plot_comparison(result.as_rows()), trial.plot)
    return result


def _on_flags(trial: Trial, file: str, simulate: Callable[[Any], Results]) -> Results:
    """Simulate a number or a text that only flags describe, so advice must name no key alone."""
    try:
        try:
            return simulate(trial.declared())
        except BadAnswerError as error:
            can_be_read_again = all(map(os.path.isfile, expand(file)))
            if not (can_be_read_again and str(error).endswith(MISSING_FIX)):
                raise
        return simulate(trial.declared(skips=True))
    except BadAnswerError as error:
        message = str(error)
        for key_advice, flag_advice in _ADVICE.items():
            message = message.replace(key_advice, flag_advice)
        raise InvalidValueError(message) from None


def _count(
    column: str, file: str, source: RandomSource, progress: Progress = no_progress, **reading: Any
) -> Counter[str]:
    texts: Counter[str] = Counter()
    rows = 0
    with open_table(file, [column], **reading) as table:
        for batch in table:
            texts = merge_counts(texts, count_cells(batch.column(column)))
            progress(rows := rows + len(batch), batch.progress)
    return texts


def _simulate(
    survey: Survey,
    runs: int,
    file: str,
    source: RandomSource,
    progress: Progress = no_progress,
    **reading: Any,
) -> SurveyRuns:
    found = SurveyRuns(survey)
    rows = 0
    for prepared, batch in prepared_batches(file, survey.questions, **reading):
        found = found.merged(SurveyRuns.of_batch(survey, prepared, runs, source))
        progress(rows := rows + len(batch), batch.progress)
    return found
