/** An export that an inquiry or a lookup has found: who requested, approved and downloaded it. */

import { h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { shortened } from "../lib/long-text.js";
import { facts } from "../lib/parts.js";
import { rows, text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Holder, Match } from "../lib/types.js" */

/** @param {...(string | null)} parts Empty ones are left out. */
const line = (...parts) => h("div", {}, shortened(parts.filter(Boolean).join(" · ")));

/**
 * @param {Shell} shell
 * @param {Match | Holder} found
 * @param {[string, Child | Child[]]} why How it was found.
 */
export function exportCard({ me }, found, why) {
  const { account, approval, requested_at, filters } = found;
  const title = account ? `${found.file_name} · ${rows(found.row_count ?? 0)}` : found.task_id;
  const header = h("header", {}, h("h3", {}, title));
  if (me.permissions.includes("exportgate:audit")) {
    header.append(h("a", { href: `#/audit/${found.task_id}` }, text("console.label.timeline")));
  }
  const requester = account ? `${account.name} (${account.id})` : text("console.trace.not_known");
  const requestedAt = requested_at && time(requested_at);
  const requested = line(requester, requestedAt, found.requested_from, found.reason);
  const approved = approval && line(approval.name, time(approval.at), approval.comment);
  const details = facts([
    why,
    [text("console.trace.requested"), requested],
    [text("console.trace.approved"), approved],
    [text("console.trace.delivered"), describeDelivery(found)],
    [text("console.trace.downloaded"), describeDownloads(found)],
    [
      text("console.label.filters"),
      filters && describeFilters(filters, me.scenes[found.scene ?? ""]),
    ],
  ]);
  const warning = h("p", { class: "notice bad" }, text("console.trace.incomplete"));
  return h("article", { class: "card" }, header, !found.is_complete && warning, details);
}

/** @param {Match | Holder} found */
function describeDelivery({ delivery }) {
  if (!delivery) return null;
  const doubt = delivery.is_confirmed ? null : text("console.trace.unconfirmed");
  return line(delivery.destination, delivery.address, time(delivery.at), doubt);
}

/** @param {Match | Holder} found */
function describeDownloads({ downloads, is_complete }) {
  if (downloads.length > 0) {
    return downloads.map((one) => line(one.account_name, time(one.at), one.ip));
  }
  return is_complete ? text("console.trace.never") : text("console.trace.not_known");
}
