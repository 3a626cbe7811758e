// Getting the token: from the link, or by asking.

import { say } from "./language.js";
import { field } from "./manage-controls.js";
import { token } from "./manage-requests.js";
import { dropFragment, fromFragment, html, notice } from "./page.js";

/** Says if the link had one. It leaves the address bar, which may be on a projector. */
export function takeTokenFromLink() {
  const given = fromFragment("token");
  if (given === undefined) return false;
  dropFragment();
  token.set(given);
  return true;
}

/** People paste the whole link as readily as its token. */
function tokenIn(text) {
  const fragment = text.match(/#(token=.*)/)?.[1];
  return fragment ? new URLSearchParams(fragment).get("token") : text;
}

/** `words` names the page's own sentences. `problem` says why the last token did not do. */
export function tokenForm(words, problem, entered) {
  const input = html("input", { id: "token", type: "password", required: true, autocomplete: "current-password" });
  function onsubmit(event) {
    event.preventDefault();
    token.set(tokenIn(input.value.trim()));
    entered();
  }
  return html(
    "form.card.token",
    { onsubmit },
    html("h1", say(words.private)),
    problem && html("div", { role: "alert" }, notice(problem, "p.notice.danger")),
    html("p", say(words.source)),
    field(say(words.token), input),
    html("div", html("button.primary", say(words.show))),
    html("h2", say("curator.token_lost")),
    html("p.muted", say(words.replace)),
  );
}
