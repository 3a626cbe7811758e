// The page of a shuffler's operator: how many have answered, invitations, and the release.

import { lookUp, say, wording, writtenIn } from "./language.js";
import { region, task } from "./manage-controls.js";
import { invitationsTask } from "./manage-invitations.js";
import { respondentsLink } from "./manage-requests.js";
import { bothEpsilons, manage } from "./manage.js";
import { batchesCard, statusCard } from "./operator-batches.js";
import { closingCards } from "./operator-closing.js";
import { html, notice } from "./page.js";

const words = {
  name: "operator.name",
  private: "operator.private",
  token: "operator.token",
  source: "operator.token_source",
  show: "operator.show",
  replace: "operator.token_replace",
  unreachable: "operator.unreachable",
};

const byline = region("p", () => [
  html("strong", say("operator.byline")),
  html("a", { id: "their-page", href: respondentsLink, target: "_blank" }, say("operator.their_page")),
]);

// The respondents' page shows no question without an invitation.
const questionsCard = region("details.card.folded", (survey, isByInvitation) => [
  html("summary", { id: "questions" }, say("operator.questions")),
  html(
    "div.stack",
    wording(survey, "intro") && html("p.written", writtenIn(survey, "intro"), wording(survey, "intro")),
    html("ol", survey.questions.map((one) => html("li", writtenIn(one, "text"), wording(one, "text") || one.id))),
    isByInvitation && html("p.muted.small", say("operator.preview")),
  ),
]);

const openLink = region("div.task", () =>
  task(
    say("curator.link"),
    say("curator.shared_hint"),
    html("a", { href: respondentsLink }, respondentsLink),
    notice(say("operator.open_crowd")),
  ),
);

const invitingCard = region("section.card", (how) => [html("h2", say("operator.inviting")), how]);

const roleCard = region("section.card", (epsilons) => [
  html("h2", say("operator.role")),
  html("dl.role", Object.values(lookUp("operator.duties")).map(({ what, says }) => [html("dt", what), html("dd", says)])),
  html("p.muted.small", epsilons),
]);

function parts(survey, progress) {
  const { closed, invitations } = progress;
  const how = invitations ? invitationsTask(progress, say("operator.straight")) : openLink();
  return [
    byline(),
    statusCard(progress),
    batchesCard(progress),
    questionsCard(survey, Boolean(invitations)),
    !closed && invitingCard(how),
    closingCards(progress),
    roleCard(bothEpsilons(survey)),
  ];
}

manage({ words, parts });
