/** The step-up form. The person gives a reason, and confirms with a password or a code. */

import { fill, h } from "../lib/dom.js";
import { actions, attempt, button, field, paragraphs, select, submitButton } from "../lib/parts.js";
import { nameOf, rows, text } from "../lib/words.js";

/** @import { Api } from "../lib/api.js" */
/** @import { Challenge, StepUpMethod } from "../lib/types.js" */

/**
 * Sends the request for the export. It gives a new challenge, or null once the task is created.
 * @typedef {(reason: string, proof?: string) => Promise<Challenge | null>} Send
 */

/** @param {{api: Api, challenge: Challenge, send: Send, takesReason: boolean}} setup */
export function stepUpForm({ api, challenge, send, takesReason }) {
  const outlet = h("div");
  const secretRow = h("div", { class: "row" });
  const secret = h("input", { required: true });
  const reason = h("textarea", { rows: 2, maxlength: 1000 });
  const methodChoice = select(
    challenge.methods.map((method) => [method, nameOf("console.method", method)]),
    { change: showSecretField },
  );
  const chosenMethod = () => /** @type {StepUpMethod} */ (methodChoice.value);
  /** @type {Challenge | null} */
  let current = challenge;
  let reasonSent = "";

  /**
   * A challenge is bound to one exact request, so a new reason needs a new challenge.
   * There is none if the new request was accepted without step-up.
   */
  async function currentChallengeId() {
    if (reason.value !== reasonSent) {
      current = await send(reason.value);
      reasonSent = reason.value;
    }
    return current?.challenge_id;
  }

  const sendCode = attempt(outlet, async () => {
    const id = await currentChallengeId();
    const method = chosenMethod();
    if (!id || method === "password") return;
    await api.post(`export-step-ups/${id}/code`, { method });
    // A change of the reason would make the code invalid.
    reason.readOnly = true;
    fill(outlet, h("p", { class: "notice", role: "status" }, text("console.step_up.code_sent")));
    secret.focus();
  });

  const submit = attempt(outlet, async () => {
    const id = await currentChallengeId();
    if (!id) return;
    const answer = { method: chosenMethod(), secret: secret.value };
    const { proof } = await api.post(`export-step-ups/${id}/verify`, answer);
    current = await send(reasonSent, proof);
    if (current) throw new Error(text("console.step_up.fields_changed"));
  });

  function showSecretField() {
    secret.value = "";
    if (chosenMethod() === "password") {
      secret.type = "password";
      secret.autocomplete = "current-password";
      fill(secretRow, field(nameOf("console.method", "password"), secret));
    } else {
      secret.type = "text";
      secret.autocomplete = "one-time-code";
      const sendButton = button(text("console.step_up.send_code"), sendCode);
      fill(secretRow, field(text("console.step_up.code"), secret), sendButton);
    }
  }

  showSecretField();
  const asksForReason = challenge.needs_approval && takesReason;
  return h(
    "form",
    { submit },
    explanation(challenge),
    asksForReason && field(text("console.step_up.reason"), reason),
    challenge.methods.length > 1 && field(text("console.step_up.method"), methodChoice),
    secretRow,
    outlet,
    actions(submitButton(submitLabel(challenge))),
  );
}

/** @param {Challenge} challenge */
function submitLabel(challenge) {
  if (challenge.needs_approval) return text("console.step_up.request_approval");
  return text("console.step_up.confirm");
}

/** @param {Challenge} challenge */
function explanation({ needs_approval, row_count, guards }) {
  let title = text("console.step_up.title");
  if (needs_approval) title = text("console.step_up.needs_approval");
  if (row_count !== null) title += ` · ${rows(row_count)}`;
  // Encryption is no reason for step-up, and the title already says that approval is needed.
  const shown = guards.filter((one) => one.guard !== "encryption" && one.code !== "needs_approval");
  const reasons = shown.map((one) => one.detail);
  return h("div", { class: "notice warn" }, h("strong", {}, title), paragraphs(reasons));
}
