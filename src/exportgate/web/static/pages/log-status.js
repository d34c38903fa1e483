/** The banner that says what of the audit log was checked, and when. */

import { addressOf } from "../lib/address.js";
import { pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { describeWarning } from "../lib/health.js";
import { attempt, button, failure, paragraphs } from "../lib/parts.js";
import { text, time } from "../lib/words.js";

/** @import { Api } from "../lib/api.js" */
/** @import { LogStatus } from "../lib/types.js" */

const POLL_MILLISECONDS = 700;
/** The log is checked daily. An older check than this means that the job is not running. */
const STALE_MILLISECONDS = 26 * 3_600_000;
const TAMPERED_WARNING = "audit log: tampered with";

/**
 * @param {Api} api
 * @param {Promise<unknown>} eventsShown Reading events may find a bad one, so this waits for that.
 */
export function logStatus(api, eventsShown) {
  const banner = h("div", { role: "status" });

  /** @param {Promise<LogStatus>} answer */
  async function follow(answer) {
    let status = await answer;
    fill(banner, describe(status, checkNow));
    while (status.progress !== null && banner.isConnected) {
      await pause(POLL_MILLISECONDS);
      status = await api.get("export-audit/status");
      fill(banner, describe(status, checkNow));
    }
  }

  const outlet = h("div");
  const checkNow = attempt(outlet, () => follow(api.post("export-audit/verify")));
  eventsShown
    .catch(() => {})
    .then(() => follow(api.get("export-audit/status")))
    .catch((error) => fill(banner, failure(error)));
  return [banner, outlet];
}

/**
 * @param {LogStatus} status
 * @param {(event: Event) => unknown} checkNow
 */
function describe(status, checkNow) {
  const { first_bad, progress } = status;
  const warnings = status.warnings.filter((warning) => warning !== TAMPERED_WARNING);
  const notice = h("div", { class: `notice ${toneOf(status, warnings)}` });
  if (first_bad) {
    const seq = String(first_bad);
    const href = addressOf("audit", { order: "oldest", cursor: Math.max(0, first_bad - 4) });
    notice.append(
      h("strong", {}, text("console.audit.tampered", { seq })),
      h("p", {}, h("a", { href }, text("console.audit.events_around"))),
      h("p", {}, text("console.audit.tampered_advice")),
    );
  } else {
    notice.append(h("strong", {}, lastCheck(status)));
  }
  notice.append(...paragraphs(warnings.map(describeWarning)));
  notice.append(h("p", { class: "small" }, text("console.audit.each_is_checked")));
  if (progress === null) {
    notice.append(button(text("console.audit.check_now"), checkNow));
  } else {
    const label = text("console.audit.checking", { percent: progress });
    notice.append(h("label", {}, label, h("progress", { max: 100, value: progress })));
  }
  return notice;
}

/**
 * @param {LogStatus} status
 * @param {string[]} warnings
 */
function toneOf({ first_bad, checked_at, progress }, warnings) {
  if (first_bad) return "bad";
  const isRecent = checked_at && Date.now() - Date.parse(checked_at) < STALE_MILLISECONDS;
  return isRecent && progress === null && warnings.length === 0 ? "good" : "warn";
}

/** @param {LogStatus} status */
function lastCheck({ checked_at, checked_through }) {
  if (!checked_at) return text("console.audit.not_checked");
  if (!checked_through) return text("console.audit.checked_empty", { time: time(checked_at) });
  return text("console.audit.checked", { time: time(checked_at), count: checked_through });
}
