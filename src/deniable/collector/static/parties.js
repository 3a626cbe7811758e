// What the respondent's page says about a survey with a shuffler. The curator is the party that this
// guards against, so all of it is built inside `unworded`, where no text of the survey's can reach.

import { epsilonText, ratioText, surest, WEAK_EPSILON } from "./epsilon.js";
import { number, say, unworded } from "./language.js";
import { html, icon, notice } from "./page.js";
import { centralEpsilon, exactly, figures } from "./protection.js";
import { written } from "./screen.js";

/**
 * How sure of a 50:50 answer the curator can expect to be after some rounds. A delta lets single cases be
 * worse, but no guess is right more often than (e^epsilon + delta) / (e^epsilon + 1). `local` holds as well.
 */
function expectedSure({ epsilon, delta }, local, rounds) {
  const central = Math.log(Math.exp(rounds * epsilon) + rounds * delta) - Math.log1p(-rounds * delta);
  return surest(0.5, Math.min(central, rounds * local));
}

const facts = ({ shuffler }) => ({ host: location.host, crowd: number(shuffler.crowd) });

/** The box above all that the curator wrote but the title. */
export const partiesCard = (client) => unworded(() => card(client));

function card({ survey, questions, units }) {
  const { shuffler, roundsInYear } = survey;
  const once = Math.max(...questions.map(({ totalEpsilon }) => totalEpsilon));
  const central = centralEpsilon(survey);
  const sure = (rounds) => ({ sure: central ? expectedSure(shuffler, once, rounds) : surest(0.5, rounds * once) });
  const party = (symbol, name, does) =>
    html("li", icon(symbol), html("p", html("strong", say(name, facts(survey))), " ", say(does, facts(survey))));
  const isWeak = (roundsInYear ?? 1) * Math.min(central ?? once, once) > WEAK_EPSILON;
  const hasMore = survey.epsilon > once;
  // The central epsilon covers all answers at once. Where one answer's local epsilon leads, the others add to it.
  const isForOneAnswer = !central || once < central;
  const mixed = html("p", { id: "central" }, html("strong", say("parties.central")), " ", centralSentence(survey));
  return html(
    "section.card.promise",
    { id: "parties" },
    html("h2", say("parties.title")),
    html(
      "ol.parties",
      party("coins", "parties.device", "parties.device_does"),
      party("shuffle", "parties.shuffler", "parties.shuffler_does"),
      party("piles", "parties.curator", "parties.curator_does"),
    ),
    units.some(({ members }) => members) && html("p", say("parties.shared_pile")),
    isWeak && notice(say("respondent.promise_weak")),
    html(
      "p.lead",
      { id: "sure" },
      say(central ? "parties.sure" : "respondent.sure_once", sure(1)),
      roundsInYear && [" ", say("parties.sure_year", sure(roundsInYear))],
    ),
    hasMore && isForOneAnswer && html("p", { id: "related" }, say("respondent.together")),
    !central && html("p", say("parties.not_counted")),
    html(
      "p",
      { id: "together" },
      html("strong", say("parties.together")),
      [" ", say("parties.together_one", { sure: surest(0.5, once) })],
      roundsInYear && [" ", say("parties.sure_year", { sure: surest(0.5, roundsInYear * once) })],
      hasMore && [" ", say("parties.together_all", { sure: surest(0.5, survey.epsilon * (roundsInYear ?? 1)) })],
    ),
    html("p", { id: "trust" }, say("parties.trust", facts(survey))),
    !survey.invitations && notice(say("parties.open_crowd")),
    figures(
      central && mixed,
      exactly("epsilon", say("parties.local_one"), once),
      hasMore && exactly("total-epsilon", say("parties.local_all"), survey.epsilon),
      html("p", say("parties.padding")),
      !central && mixed,
      roundsInYear && html("p", say("parties.one_round")),
      html("p", survey.completionUrl && [completionSentence(survey), " "], say("parties.links")),
    ),
    html("p.own", say("parties.own_box")),
  );
}

function centralSentence(survey) {
  const { epsilon, delta } = survey.shuffler;
  const odds = number(Math.floor(Number((1 / delta).toPrecision(13))));
  const bound = { epsilon: epsilonText(epsilon), ratio: ratioText(epsilon), odds };
  return say("parties.central_why", { ...bound, ...facts(survey) });
}

const completionSentence = ({ completionUrl }) => say("parties.completion", { site: new URL(completionUrl).host });

/** Each of these is nothing for a survey without a shuffler. */
const note = (sentence) => (survey) => survey.shuffler && unworded(() => html("p.aside", sentence(survey)));
export const completionNote = note(completionSentence);
export const heldNote = note((survey) => say("parties.held", facts(survey)));
export const sealedNote = note(() => say("parties.sealed"));
export const notShownNote = note(() => say("parties.not_shown_again"));
const curatorsLabel = note(() => say("parties.from_curator"));

/** As `written`. With a shuffler it is marked as the curator's, so that it cannot pass for the page's own words. */
export function quoted(tag, survey, key) {
  const text = written(tag, survey, key);
  return text && survey.shuffler ? html("div.quoted", curatorsLabel(survey), text) : text;
}
