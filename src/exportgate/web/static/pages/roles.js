/** The page on which a manager sets each role's fields and row caps. */

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import {
  actions,
  attempt,
  button,
  chips,
  empty,
  field,
  load,
  select,
  submitButton,
  tick,
} from "../lib/parts.js";
import { number, text } from "../lib/words.js";

/** @import { Shell } from "../console.js" */
/** @import { Grant, GrantChange, SceneGrant } from "../lib/types.js" */

/** @param {Shell} shell */
export async function rolesPage({ api }) {
  const roles = await api.get("export-roles");
  if (roles.items.length === 0) return empty(text("console.roles.none"));
  const scenes = h("div", { class: "stack" });
  const roleChoice = select(
    roles.items.map(({ id, name }) => [id, name]),
    { change: () => showRole() },
  );

  /** @param {string} [staleScene] A scene whose save was refused, since someone saved first. */
  function showRole(staleScene) {
    load(scenes, () => sceneCards(staleScene));
  }

  /** @param {string} [staleScene] */
  async function sceneCards(staleScene) {
    /** @type {`roles/${string}/export-fields`} */
    const path = `roles/${encodeURIComponent(roleChoice.value)}/export-fields`;
    const loaded = await api.exchange("GET", path);
    // One ETag covers all scenes of the role, so each save renews it for the other cards too.
    let etag = loaded.tag;

    /** @param {GrantChange} change */
    async function save(change) {
      try {
        const saved = await api.exchange("PUT", path, change, { "If-Match": etag });
        etag = saved.tag;
        return saved.answer;
      } catch (error) {
        if (error instanceof Problem && error.body.code === "grants_stale") showRole(change.scene);
        throw error;
      }
    }

    const grants = loaded.answer.scenes;
    const openScene = staleScene ?? grants[0]?.scene;
    const cards = grants.map((grant) => sceneCard(grant, save, grant.scene === openScene));
    if (!staleScene) return cards;
    const notice = h("p", { class: "notice bad", role: "alert" }, text("console.roles.stale"));
    return [notice, ...cards];
  }

  showRole();
  return [h("div", { class: "grid" }, field(text("console.roles.role"), roleChoice)), scenes];
}

/**
 * @param {SceneGrant} grant
 * @param {(change: GrantChange) => Promise<Grant>} save
 * @param {boolean} open
 */
function sceneCard(grant, save, open) {
  const { scene, label, fields } = grant;
  const count = h("span", { class: "muted" });
  const preview = h("div", { class: "stack", role: "status" });
  const outlet = h("div");
  const boxes = fields.map(({ key }) => h("input", { type: "checkbox", value: key }));
  const placeholder = text("console.roles.cap_placeholder");
  const cap = h("input", { type: "number", min: 0, step: 1, placeholder });
  const saveButton = submitButton(text("console.roles.save"));
  /**
   * It is always what the server last answered, never what was sent.
   * @type {Grant}
   */
  let saved = grant;

  /** @returns {Grant} */
  function edited() {
    const ticked = boxes.filter((box) => box.checked);
    return {
      scene,
      field_keys: ticked.map((box) => box.value),
      max_rows: cap.value === "" ? null : Number(cap.value),
    };
  }

  function showPreview() {
    const changes = describeChanges({ fields, before: saved, after: edited() });
    saveButton.disabled = changes.length === 0;
    fill(preview, changes);
  }

  /** @param {string[]} keys */
  function tickOnly(keys) {
    for (const box of boxes) box.checked = keys.includes(box.value);
    showPreview();
  }

  function showSaved() {
    cap.value = String(saved.max_rows ?? "");
    fill(count, `${saved.field_keys.length} / ${fields.length}`);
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
  ];
  const form = h(
    "form",
    { submit, input: showPreview, "aria-label": label },
    h("div", { class: "grid ticks" }, ticks),
    h("div", { class: "row" }, controls),
    preview,
    outlet,
    actions(saveButton),
  );
  const summary = h("summary", {}, h("strong", {}, label), count);
  return h("details", { class: "card", open }, summary, form);
}

/** @param {{fields: SceneGrant["fields"], before: Grant, after: Grant}} edit */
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
  return changes;
}

/** @param {Grant} grant */
function capOf({ max_rows }) {
  if (max_rows === null) return text("console.roles.no_cap");
  return number(max_rows);
}
