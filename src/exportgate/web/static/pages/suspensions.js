/** Suspending an account's exports, and lifting that again. */

import { refresh } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { card, noteForm } from "../lib/parts.js";
import { text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Suspension } from "../lib/types.js" */

/**
 * @param {Shell} shell
 * @param {string} accountId
 * @param {string} name
 */
export function suspendCard({ api }, accountId, name) {
  /** @param {string} note */
  const suspend = (note) =>
    api.post("export-suspensions", { account_id: accountId, note }).then(refresh);
  return card(
    text("console.suspend.title", { name }),
    h("p", { class: "muted" }, text("console.suspend.effect")),
    noteForm(text("console.suspend.reason"), text("console.suspend.submit"), suspend, "danger"),
  );
}

/**
 * @param {Shell} shell
 * @param {Suspension[]} suspensions
 */
export function suspensionsCard(shell, suspensions) {
  const items = suspensions.map((suspension) => suspensionRow(shell, suspension));
  return card(text("console.suspend.in_force"), h("ul", { class: "list" }, items));
}

/**
 * @param {Shell} shell
 * @param {Suspension} suspension
 */
function suspensionRow({ api, me }, { account_id, name, since, by, note }) {
  /** @param {string} why */
  const lift = (why) =>
    api.post("export-suspensions/lift", { account_id, note: why }).then(refresh);
  const mayLift = me.permissions.includes("exportgate:respond") && account_id !== me.id;
  const about = h(
    "div",
    { class: "about" },
    h("strong", {}, `${name} (${account_id})`),
    h("p", { class: "muted small" }, text("console.suspend.by", { name: by, time: time(since) })),
    h("p", {}, note),
  );
  const form =
    mayLift && noteForm(text("console.suspend.lift_reason"), text("console.suspend.lift"), lift);
  return h("li", { class: "signal" }, about, h("div", { class: "state" }, form));
}
