/** The step of an export at which a person gives a reason and confirms that it is them. */

import { fill, h } from "../lib/dom.js";
import { attempt, field, select } from "../lib/parts.js";
import { nameOf, rows, text } from "../lib/words.js";

/**
 * @typedef {object} Challenge
 * @property {string} challenge_id
 * @property {string[]} methods
 * @property {number | null} row_count
 * @property {boolean} needs_approval
 * @property {import("../lib/api.js").Guard[]} guards
 */

/**
 * @param {import("../lib/api.js").Api} api
 * @param {Challenge} first
 * @param {(reason: string, proof?: string) => Promise<Challenge | null>} send Gives null once the task is made.
 * @param {boolean} takesReason
 */
export function stepUpForm(api, first, send, takesReason) {
  const [outlet, answer] = [h("div"), h("div", { class: "row" })];
  const reason = h("textarea", { rows: 2, maxlength: 1000 });
  const method = select(
    first.methods.map((one) => [one, nameOf("console.method", one)]),
    { change: () => showAnswer() },
  );
  const secret = h("input", { required: true });
  let [challenge, reasonSent] = [/** @type {Challenge | null} */ (first), ""];

  /** A challenge is for one exact request, so a new reason needs a new one. */
  async function path() {
    if (reason.value !== reasonSent) {
      challenge = await send(reason.value);
      reasonSent = reason.value;
    }
    return challenge && `export-step-ups/${challenge.challenge_id}`;
  }

  const sendCode = attempt(outlet, async () => {
    const at = await path();
    if (!at) return;
    await api.post(`${at}/code`, { method: method.value });
    reason.readOnly = true;
    fill(outlet, h("p", { class: "notice", role: "status" }, text("console.step_up.code_sent")));
    secret.focus();
  });

  function showAnswer() {
    const byCode = method.value !== "password";
    Object.assign(secret, {
      value: "",
      type: byCode ? "text" : "password",
      autocomplete: byCode ? "one-time-code" : "current-password",
    });
    const label = byCode ? text("console.step_up.code") : nameOf("console.method", "password");
    fill(
      answer,
      field(label, secret),
      byCode && h("button", { type: "button", click: sendCode }, text("console.step_up.send_code")),
    );
  }

  const submit = attempt(outlet, async () => {
    const at = await path();
    if (!at) return;
    const { proof } = await api.post(`${at}/verify`, {
      method: method.value,
      secret: secret.value,
    });
    challenge = await send(reasonSent, proof);
    if (challenge) throw new Error(text("console.step_up.fields_changed"));
  });

  showAnswer();
  const why = first.guards.filter(
    (one) => one.guard !== "encryption" && one.code !== "needs_approval",
  );
  const heading = first.needs_approval
    ? text("console.step_up.needs_approval")
    : text("console.step_up.title");
  return h(
    "form",
    { submit },
    h(
      "div",
      { class: "notice warn" },
      h("strong", {}, heading, first.row_count !== null && ` · ${rows(first.row_count)}`),
      why.map((one) => h("p", {}, one.detail)),
    ),
    first.needs_approval && takesReason && field(text("console.step_up.reason"), reason),
    first.methods.length > 1 && field(text("console.step_up.method"), method),
    answer,
    outlet,
    h(
      "div",
      { class: "actions" },
      h(
        "button",
        { class: "primary" },
        first.needs_approval
          ? text("console.step_up.request_approval")
          : text("console.step_up.confirm"),
      ),
    ),
  );
}
