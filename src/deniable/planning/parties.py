"""What a description says of a survey's shuffler and its collector."""

from deniable.device.survey import Survey
from deniable.planning.budget import per_round_notes
from deniable.planning.promises import delta_warnings, epsilon_notes
from deniable.render.catalogue import filled_in, look_up, say


def both_epsilons(survey: Survey) -> list[str]:
    lines = [*epsilon_notes(survey.epsilon, survey.shuffler), say("describe.shuffler.each_local")]
    lines += [say("describe.tables.meaning")] * bool(survey.tables)
    return [*lines, *per_round_notes(survey)]


def who_sees_what(survey: Survey) -> list[str]:
    if survey.shuffler is None:
        return []
    words = look_up("describe.shuffler")
    lines = [filled_in(line, {"crowd": survey.shuffler.crowd}) for line in words["parties"]]
    return lines + [words["invitations"]] * survey.collection.invitations


def stored_by_two(survey: Survey) -> list[str]:
    settings, words = survey.collection, look_up("describe.shuffler")
    withheld = say("describe.shuffler.withheld", least=settings.min_respondents)
    invitations = [words["stored_invitations"]] * settings.invitations
    return [words["stored"], words["nothing_else"], withheld, *invitations]


def shuffler_warnings(survey: Survey) -> list[str]:
    is_open = survey.shuffler is not None and not survey.collection.invitations
    return [*delta_warnings(survey.shuffler), *[say("describe.shuffler.open")] * is_open]
