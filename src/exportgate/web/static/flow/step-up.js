/** The step of an export at which a person gives a reason and confirms that it is them. */

import { fill, h } from "../lib/dom.js";
import { attempt, field, select } from "../lib/parts.js";
import { rows, t } from "../lib/words.js";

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
  /** @type {Record<string, string>} */
  const names = {
    password: t("Password", "登录密码"),
    email: t("Code by e-mail", "邮箱验证码"),
    sms: t("Code by SMS", "短信验证码"),
  };
  const [outlet, answer] = [h("div"), h("div", { class: "row" })];
  const reason = h("textarea", { rows: 2, maxlength: 1000 });
  const method = select(
    first.methods.map((one) => [one, names[one]]),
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
    fill(
      outlet,
      h(
        "p",
        { class: "notice", role: "status" },
        t(
          "Sent. The code lasts 60 seconds, and is for this request as it stands: keep this window open.",
          "已发送，60 秒内有效，且仅适用于当前这份申请，请勿关闭本窗口。",
        ),
      ),
    );
    secret.focus();
  });

  function showAnswer() {
    const byCode = method.value !== "password";
    Object.assign(secret, {
      value: "",
      type: byCode ? "text" : "password",
      autocomplete: byCode ? "one-time-code" : "current-password",
    });
    const label = byCode ? t("Code", "验证码") : names.password;
    fill(
      answer,
      field(label, secret),
      byCode && h("button", { type: "button", click: sendCode }, t("Send code", "发送验证码")),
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
    if (challenge)
      throw new Error(
        t("Your fields changed meanwhile. Confirm again.", "导出字段已有变化，请再次确认。"),
      );
  });

  showAnswer();
  const why = first.guards.filter(
    (one) => one.guard !== "encryption" && one.code !== "needs_approval",
  );
  const heading = first.needs_approval
    ? t("This export needs approval", "本次导出需要审批")
    : t("Confirm that it is you", "请确认是本人操作");
  return h(
    "form",
    { submit },
    h(
      "div",
      { class: "notice warn" },
      h("strong", {}, heading, first.row_count !== null && ` · ${rows(first.row_count)}`),
      why.map((one) => h("p", {}, one.detail)),
    ),
    first.needs_approval &&
      takesReason &&
      field(t("Your reason, for the approver", "申请理由（审批人可见）"), reason),
    first.methods.length > 1 && field(t("Confirm by", "验证方式"), method),
    answer,
    outlet,
    h(
      "div",
      { class: "actions" },
      h(
        "button",
        { class: "primary" },
        first.needs_approval
          ? t("Request approval", "提交审批")
          : t("Confirm and export", "确认并导出"),
      ),
    ),
  );
}
