// The box for an invitation, where the link had none that works.

import { enterInvitation } from "./address.js";
import { say } from "./language.js";
import { html } from "./page.js";

const PROBLEMS = ["invitation_required", "unknown_invitation", "invitation_used"];

export function invitationBox(visit, error) {
  if (!PROBLEMS.includes(error?.code)) return undefined;
  const input = html("input", { id: "invitation", dir: "ltr", autocapitalize: "off", spellcheck: "false" });
  function onsubmit(event) {
    event.preventDefault();
    if (!input.value.trim()) return input.focus();
    enterInvitation(input.value);
    visit.restart();
  }
  return html(
    "form.card",
    { autocomplete: "off", onsubmit },
    html("label", { for: input.id }, say("respondent.paste_invitation")),
    input,
    html("button", say("respondent.use_invitation")),
  );
}
