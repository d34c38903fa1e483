/** The card on the Roles page that edits one role's grant in one scene. */

import { fill, h } from "../lib/dom.js";
import { grantLabel, isPlainKey } from "../lib/field-labels.js";
import { actions, attempt, button, chips, field, submitButton, tick } from "../lib/parts.js";
import { markUnsaved } from "../lib/unsaved.js";
import { language, number, text, time } from "../lib/words.js";

/** @import { Grant, GrantChange, SceneGrant } from "../lib/types.js" */
/** @typedef {Pick<Grant, "scene" | "field_keys" | "max_rows" | "expires_at">} Edit */

/**
 * @param {SceneGrant} grant
 * @param {{save: (change: GrantChange) => Promise<Grant>, open: boolean, zone: string}} options
 */
export function grantCard(grant, { save, open, zone }) {
  const { scene, label } = grant;
  const fields = grant.fields.map((one) => ({ key: one.key, label: grantLabel(one) }));
  const state = h("span", { class: "muted" });
  const unsavedBadge = h("span");
  const expiredNotice = h("div");
  const preview = h("div", { class: "stack", role: "status" });
  const outlet = h("div");
  const boxes = fields.map(({ key }) => h("input", { type: "checkbox", value: key }));
  const placeholder = text("console.roles.cap_placeholder");
  const cap = h("input", { type: "number", min: 0, step: 1, placeholder });
  const expiry = h("input", { type: "datetime-local", max: "9998-12-31T00:00" });
  const saveButton = submitButton(text("console.roles.save"));
  /**
   * It is always what the server last answered, never what was sent.
   * @type {Grant}
   */
  let saved = grant;

  /** @returns {Edit} */
  function edited() {
    const keys = boxes.filter((box) => box.checked).map((box) => box.value);
    return {
      scene,
      field_keys: keys,
      max_rows: cap.value === "" ? null : Number(cap.value),
      expires_at: keys.length > 0 ? editedExpiry() : null,
    };
  }

  function editedExpiry() {
    // The box has no seconds, so an untouched one must not move the time. A half-filled box reads
    // as empty, but does not mean "never": the browser refuses to submit it.
    const isUntouched = expiry.value === boxValueOf(saved.expires_at);
    if (isUntouched || !expiry.validity.valid) return saved.expires_at;
    return expiry.value === "" ? null : instantOf(expiry.value);
  }

  function showPreview() {
    const changes = describeChanges({ fields, before: saved, after: edited() });
    const isUnsaved = changes.length > 0;
    saveButton.disabled = !isUnsaved;
    markUnsaved(preview, isUnsaved);
    fill(unsavedBadge, isUnsaved && h("span", { class: "badge" }, text("console.unsaved.badge")));
    fill(preview, changes);
  }

  /** @param {string[]} keys */
  function tickOnly(keys) {
    for (const box of boxes) box.checked = keys.includes(box.value);
    showPreview();
  }

  function showSaved() {
    cap.value = String(saved.max_rows ?? "");
    expiry.value = boxValueOf(saved.expires_at);
    fill(state, describeState(saved, fields.length));
    fill(expiredNotice, describeExpired(saved, fields, tickOnly));
    tickOnly(saved.field_keys);
  }

  const submit = attempt(outlet, async () => {
    saved = await save(edited());
    showSaved();
    const notice = h("p", { class: "notice good", tabindex: -1 }, text("console.roles.saved"));
    fill(preview, notice);
    notice.focus();
  });

  showSaved();
  const allKeys = fields.map(({ key }) => key);
  const ticks = fields.map((one, index) => tick(boxes[index], one.label));
  const controls = [
    button(text("console.roles.select_all"), () => tickOnly(allKeys)),
    button(text("console.roles.select_none"), () => tickOnly([])),
    field(text("console.roles.cap"), cap),
    field(text("console.roles.expiry", { zone: zoneName(zone) }), expiry),
  ];
  const form = h(
    "form",
    { submit, input: showPreview, "aria-label": label },
    expiredNotice,
    h("div", { class: "grid ticks" }, ticks),
    allKeys.some(isPlainKey) && h("p", { class: "muted small" }, text("console.roles.plain_hint")),
    h("div", { class: "row" }, controls),
    preview,
    outlet,
    actions(saveButton),
  );
  const summary = h("summary", {}, h("strong", {}, label), state, " ", unsavedBadge);
  return {
    scene,
    element: h("details", { class: "card", open }, summary, form),
    /** @param {Grant} other */
    startsFrom: (other) => valuesOf(other) === valuesOf(saved),
  };
}

/** @param {Grant} grant */
const valuesOf = (grant) => JSON.stringify([grant.field_keys, grant.max_rows, grant.expires_at]);

/** @param {string} timeZone */
function zoneName(timeZone) {
  // The generic name holds in summer and in winter, but UTC has none.
  const timeZoneName = timeZone === "UTC" ? "long" : "longGeneric";
  const parts = new Intl.DateTimeFormat(language(), { timeZone, timeZoneName }).formatToParts();
  return parts.find(({ type }) => type === "timeZoneName")?.value ?? timeZone;
}

/**
 * An instant on the deployment's clock, to the minute.
 * @param {string | null} instant
 */
const boxValueOf = (instant) => (instant ? time(instant).replace(" ", "T").slice(0, 16) : "");

/**
 * The instant at which the deployment's clock shows this. The browser's zone may be another.
 * @param {string} boxValue
 */
function instantOf(boxValue) {
  const wanted = Date.parse(`${boxValue}Z`);
  let instant = new Date(wanted);
  // The second round corrects for a change of summer time between the guess and the answer.
  for (let round = 0; round < 2; round++) {
    const shown = Date.parse(`${time(instant.toISOString()).replace(" ", "T")}Z`);
    // While someone types a year, it has too few digits to be read back.
    if (Number.isNaN(shown)) break;
    instant = new Date(instant.getTime() + wanted - shown);
  }
  return instant.toISOString();
}

/**
 * @param {Grant} grant
 * @param {number} fieldCount
 */
function describeState({ field_keys, expires_at, expired_field_keys }, fieldCount) {
  const count = `${field_keys.length} / ${fieldCount}`;
  if (!expires_at) return count;
  if (expired_field_keys) return `${count} · ${text("console.roles.expired")}`;
  return `${count} · ${text("console.access.until", { time: time(expires_at) })}`;
}

/**
 * @param {Grant} grant
 * @param {SceneGrant["fields"]} fields
 * @param {(keys: string[]) => void} tickOnly
 */
function describeExpired({ expires_at, expired_field_keys: keys }, fields, tickOnly) {
  if (!expires_at || !keys) return null;
  const labels = fields.filter(({ key }) => keys.includes(key)).map(({ label }) => label);
  const line = text("console.roles.expired_notice", { time: time(expires_at), labels });
  const again = button(text("console.roles.tick_again"), () => tickOnly(keys));
  return h("div", { class: "notice warn" }, h("p", {}, line), again);
}

/** @param {{fields: SceneGrant["fields"], before: Grant, after: Edit}} edit */
function describeChanges({ fields, before, after }) {
  const added = [];
  const removed = [];
  for (const { key, label } of fields) {
    const wasGranted = before.field_keys.includes(key);
    const isGranted = after.field_keys.includes(key);
    if (isGranted && !wasGranted) added.push(label);
    if (wasGranted && !isGranted) removed.push(label);
  }
  const changes = [];
  if (added.length > 0) {
    const title = h("h3", {}, text("console.roles.will_grant"));
    changes.push(h("div", {}, title, chips(added, "good")));
  }
  if (removed.length > 0) {
    const title = h("h3", {}, text("console.roles.will_revoke"));
    changes.push(h("div", {}, title, chips(removed, "bad")));
  }
  if (before.max_rows !== after.max_rows) {
    const line = text("console.roles.cap_change", { before: capOf(before), after: capOf(after) });
    changes.push(h("p", {}, line));
  }
  if (after.field_keys.length > 0 && before.expires_at !== after.expires_at) {
    const line = text("console.roles.end_change", { before: endOf(before), after: endOf(after) });
    changes.push(h("p", {}, line));
  }
  return changes;
}

/** @param {Edit} grant */
function capOf({ max_rows }) {
  if (max_rows === null) return text("console.roles.no_cap");
  return number(max_rows);
}

/** @param {Edit} grant */
function endOf({ expires_at }) {
  if (expires_at === null) return text("console.roles.never");
  return time(expires_at);
}
