/** The step-up form. The person gives a reason, and confirms with a password or a code. */

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { actions, attempt, button, field, paragraphs, select, submitButton } from "../lib/parts.js";
import { nameOf, rows, text } from "../lib/words.js";

/** @import { Api } from "../lib/api.js" */
/** @import { Challenge, StepUpMethod } from "../lib/types.js" */

/**
 * Sends the request. It gives a new challenge, or null once the request is accepted.
 * It is called again after a lost answer, so it must be safe to repeat: see `Requests`.
 * @typedef {(reason: string, proof?: string) => Promise<Challenge | null>} Send
 */

/**
 * @param {object} setup
 * @param {Api} setup.api
 * @param {Challenge} setup.challenge
 * @param {Send} setup.send
 * @param {boolean} setup.takesReason Whether to ask for one if approval is needed.
 * @param {string} [setup.firstReason] The one in the request that was challenged.
 * @param {string} [setup.confirmLabel] Of the button, if no approval is needed.
 */
export function stepUpForm({ api, challenge, send, takesReason, firstReason = "", confirmLabel }) {
  const outlet = h("div");
  const heading = h("div", { class: "stack" });
  const secretRow = h("div", { class: "row" });
  const secret = h("input", { required: true });
  const reason = h("textarea", { rows: 2, maxlength: 1000 }, firstReason);
  const reasonField = field(text("console.step_up.reason"), reason);
  const confirm = submitButton("");
  const methodChoice = select(
    challenge.methods.map((method) => [method, nameOf("console.method", method)]),
    { change: showSecretField },
  );
  const chosenMethod = () => /** @type {StepUpMethod} */ (methodChoice.value);
  let reasonSent = reason.value;
  let isCodeSent = false;
  /** It is kept until the request that carries it has been answered. */
  let proof = "";

  /** Send the request. Gives false if it was accepted, and true if it has a new challenge. */
  async function sendAgain() {
    const typed = reason.value;
    const latest = await send(typed, proof);
    if (!latest) return false;
    const gainedApproval = latest.needs_approval && !challenge.needs_approval;
    challenge = latest;
    reasonSent = typed;
    proof = "";
    isCodeSent = false;
    reason.readOnly = false;
    showChallenge();
    if (gainedApproval) throw new Error(text("console.step_up.now_needs_approval"));
    return true;
  }

  /**
   * Run a step on a challenge that is still open, unless the request is accepted without one.
   * A challenge lasts five minutes, passes once, and is bound to the request with its reason.
   * @param {(path: `export-step-ups/${string}`) => Promise<void>} step
   */
  async function withOpenChallenge(step) {
    const run = () => step(`export-step-ups/${challenge.challenge_id}`);
    if (!proof && reason.value === reasonSent) {
      try {
        return await run();
      } catch (error) {
        const isGone = error instanceof Problem && error.body.code === "challenge_not_found";
        if (!isGone) throw error;
      }
    }
    if (await sendAgain()) await run();
  }

  /** @param {`export-step-ups/${string}`} path */
  async function sendCodeFor(path) {
    const method = chosenMethod();
    if (method === "password") return;
    isCodeSent = true; // It may arrive even if the answer is lost.
    await api.post(`${path}/code`, { method });
    // A change of the reason would make the code invalid.
    reason.readOnly = true;
    fill(outlet, h("p", { class: "notice", role: "status" }, text("console.step_up.code_sent")));
    secret.focus();
  }

  /** @param {`export-step-ups/${string}`} path */
  async function verifyAndSend(path) {
    const method = chosenMethod();
    // The code of an earlier challenge would count as a wrong guess.
    if (method !== "password" && !isCodeSent) throw new Error(text("console.step_up.needs_code"));
    const passed = await api.post(`${path}/verify`, { method, secret: secret.value });
    proof = passed.proof;
    // If the answer is lost, another reason would make a second request.
    reason.readOnly = true;
    if (await sendAgain()) throw new Error(text("console.step_up.fields_changed"));
  }

  const sendCode = attempt(outlet, () => withOpenChallenge(sendCodeFor));
  const submit = attempt(outlet, () => withOpenChallenge(verifyAndSend));

  function showChallenge() {
    fill(heading, explanation(challenge), challenge.needs_approval && takesReason && reasonField);
    fill(confirm, submitLabel(challenge, confirmLabel));
  }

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
  showChallenge();
  return h(
    "form",
    { submit },
    heading,
    challenge.methods.length > 1 && field(text("console.step_up.method"), methodChoice),
    secretRow,
    outlet,
    actions(confirm),
  );
}

/**
 * @param {Challenge} challenge
 * @param {string} [confirmLabel]
 */
function submitLabel(challenge, confirmLabel) {
  if (challenge.needs_approval) return text("console.step_up.request_approval");
  return confirmLabel ?? text("console.step_up.confirm");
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
