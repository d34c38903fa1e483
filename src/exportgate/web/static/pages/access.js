/** Who can export which fields: by field, by role or by account. */

import { addressOf, keepInAddress } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { grantLabel } from "../lib/field-labels.js";
import { card, empty, field, select, submitButton, tabs } from "../lib/parts.js";
import { day, rows, text, time } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { SceneAccess } from "../lib/types.js" */

/**
 * @typedef {object} Holding One role or account holds one key.
 * @property {SceneAccess} scene
 * @property {SceneAccess["fields"][number]} field
 * @property {"role" | "account"} kind
 * @property {string} id
 * @property {string} name
 * @property {string} note How it is held: a role's cap, or an account's roles.
 * @property {string | null} expiresAt
 * @property {string} words What the search box compares with.
 * @property {string | undefined} lastUsed
 */

/**
 * @param {Shell} shell
 * @param {Record<string, string>} query
 */
export async function accessPage({ api }, query) {
  const { items: scenes } = await api.get("export-audit/access-report");
  const by = ["role", "account"].includes(query.by) ? query.by : "field";
  const holdings = scenes.flatMap(holdingsOf).filter((one) => isWanted(one, query));
  /** @type {[string, string][]} */
  const views = [
    ["field", text("console.access.by_field")],
    ["role", text("console.access.by_role")],
    ["account", text("console.access.by_account")],
  ];
  const choice = tabs(
    views.map(([name, label]) => [label, addressOf("access", { ...query, by: name }), name === by]),
  );
  const isPartial = scenes.some((scene) => scene.accounts === null);
  const cards = by === "field" ? byField(holdings) : byHolder(holdings, by);
  return [
    h("section", { class: "card" }, choice, searchForm({ ...query, by })),
    isPartial && h("p", { class: "notice warn" }, text("console.access.no_accounts")),
    ...(cards.length > 0 ? cards : [empty(text("console.access.nobody"))]),
  ];
}

/** @param {Record<string, string>} query */
function searchForm(query) {
  const box = h("input", { name: "q", type: "search", autocomplete: "off" });
  /** @type {[string, string][]} */
  const kinds = [
    ["", text("console.any")],
    ["plain", text("console.access.plain")],
  ];
  const form = h(
    "form",
    { class: "row", role: "search" },
    h("input", { type: "hidden", name: "by" }),
    field(text("console.access.search_box"), box),
    field(text("console.access.kind"), select(kinds, { name: "only" })),
    submitButton(text("console.search")),
  );
  return keepInAddress(form, "access", query);
}

/**
 * @param {Holding} holding
 * @param {Record<string, string>} query
 */
function isWanted(holding, { q = "", only }) {
  if (only === "plain" && !holding.field.is_plain) return false;
  const terms = q.toLowerCase().split(/\s+/);
  return terms.every((term) => holding.words.includes(term));
}

/**
 * @param {SceneAccess} scene
 * @returns {Holding[]}
 */
function holdingsOf(scene) {
  const roleNames = new Map(scene.roles.map((role) => [role.role_id, role.name]));
  /** @type {Holding[]} */
  const holdings = [];
  for (const field of scene.fields) {
    const about = [scene.label, scene.scene, field.label, field.key];
    for (const role of scene.roles.filter((one) => one.field_keys.includes(field.key))) {
      const { role_id: id, name, max_rows } = role;
      const note = max_rows === null ? "" : text("console.access.cap", { rows: rows(max_rows) });
      const words = [...about, name].join(" ").toLowerCase();
      const lastUsed = role.last_used[field.key];
      const expiresAt = role.expires_at;
      holdings.push({ scene, field, kind: "role", id, name, note, expiresAt, words, lastUsed });
    }
    for (const account of scene.accounts ?? []) {
      if (!account.field_keys.includes(field.key)) continue;
      const id = account.account_id;
      const plainName = `${account.name} (${id})`;
      const name = account.is_suspended
        ? text("console.access.suspended", { name: plainName })
        : plainName;
      const roles = account.roles[field.key].map((role) => roleNames.get(role) ?? role);
      const note = account.super_admin
        ? text("console.access.super_admin")
        : text("console.access.through", { roles });
      const words = [...about, name, account.login, note].join(" ").toLowerCase();
      const lastUsed = account.last_used[field.key];
      const expiresAt = lastExpiry(scene, account.roles[field.key]);
      holdings.push({ scene, field, kind: "account", id, name, note, expiresAt, words, lastUsed });
    }
  }
  return holdings;
}

/**
 * An account keeps a key until the last of the roles that grant it has expired.
 * @param {SceneAccess} scene
 * @param {string[]} roleIds
 */
function lastExpiry(scene, roleIds) {
  const roles = scene.roles.filter((role) => roleIds.includes(role.role_id));
  const times = roles.map((role) => role.expires_at);
  if (times.includes(null)) return null;
  return times.toSorted().at(-1) ?? null;
}

/**
 * @param {Holding[]} holdings
 * @param {(holding: Holding) => unknown} keyOf
 */
function grouped(holdings, keyOf) {
  /** @type {Map<unknown, Holding[]>} */
  const groups = new Map();
  for (const holding of holdings) {
    const group = groups.get(keyOf(holding));
    if (group) group.push(holding);
    else groups.set(keyOf(holding), [holding]);
  }
  return [...groups.values()];
}

/**
 * Plain access to masked fields comes first, in a card of its own.
 * @param {Holding[]} holdings
 */
function byField(holdings) {
  /** @param {Holding[]} group Of one field. */
  function fieldRow(group) {
    const { scene, field } = group[0];
    const title = field.is_plain ? `${scene.label} · ${labelOf(field)}` : labelOf(field);
    const holders = group.map((one) => entry(holderName(one), one));
    return row(title, holders);
  }

  /** @param {Holding[]} some */
  const fieldRows = (some) => list(grouped(some, (one) => one.field).map(fieldRow));
  const plain = holdings.filter((one) => one.field.is_plain);
  const others = holdings.filter((one) => !one.field.is_plain);
  const cards = grouped(others, (one) => one.scene).map((ofScene) =>
    folded(ofScene[0].scene.label, () => fieldRows(ofScene), holdings.length),
  );
  if (plain.length === 0) return cards;
  const plainCard = card(text("console.access.plain"), fieldRows(plain));
  plainCard.classList.add("plain");
  return [plainCard, ...cards];
}

/**
 * @param {Holding[]} holdings
 * @param {string} kind
 */
function byHolder(holdings, kind) {
  /** @param {Holding[]} group Of one holder in one scene. */
  function sceneRow(group) {
    const plainFirst = group.toSorted((a, b) => +b.field.is_plain - +a.field.is_plain);
    const entries = plainFirst.map((one) => entry(labelOf(one.field), one));
    return row(group[0].scene.label, entries);
  }

  const ofKind = holdings.filter((one) => one.kind === kind);
  return grouped(ofKind, (one) => one.id).map((group) => {
    const build = () => list(grouped(group, (one) => one.scene).map(sceneRow));
    const hasPlain = group.some((one) => one.field.is_plain);
    return folded(group[0].name, build, ofKind.length, hasPlain);
  });
}

/** With more entries than this on the page, the cards start closed. */
const MOST_SHOWN_OPEN = 80;

/**
 * @param {string} title
 * @param {() => HTMLElement} build It is called when the card first opens.
 * @param {number} entriesOnPage
 * @param {boolean} [hasPlain]
 */
function folded(title, build, entriesOnPage, hasPlain) {
  const badge = hasPlain && h("span", { class: "badge failed" }, text("console.access.plain"));
  const summary = h("summary", {}, h("strong", {}, title), badge);
  const details = h("details", { class: "card", open: entriesOnPage <= MOST_SHOWN_OPEN }, summary);
  if (details.open) details.append(build());
  else details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** @param {Holding["field"]} field */
const labelOf = ({ key, label, is_masked }) =>
  is_masked ? text("console.access.masked", { label }) : grantLabel({ key, label });

/** @param {Holding} holding */
const holderName = ({ kind, name }) =>
  kind === "role" ? text("console.access.role", { name }) : name;

/** @param {HTMLElement[]} items */
const list = (items) => h("ul", { class: "list" }, items);

/**
 * @param {string} title
 * @param {HTMLElement[]} entries
 */
const row = (title, entries) =>
  h("li", { class: "holding" }, h("strong", {}, title), h("ul", { class: "holders" }, entries));

/**
 * @param {string} name
 * @param {Holding} holding
 */
function entry(name, { field, note, expiresAt, lastUsed }) {
  const until = expiresAt && text("console.access.until", { time: time(expiresAt) });
  const used = lastUsed
    ? text("console.access.last_used", { day: day(lastUsed) })
    : text("console.access.never_used");
  return h(
    "li",
    {},
    h("span", { class: field.is_plain && "bad-text" }, name),
    h("span", { class: "muted small" }, [note, until].filter(Boolean).join(" · ")),
    h("span", { class: "muted small" }, used),
  );
}
