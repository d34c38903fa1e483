/** The page on which a manager sets each role's fields, their expiry, and row caps. */

import { addressOf, currentAddress } from "../lib/address.js";
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { empty, field, load, select } from "../lib/parts.js";
import { mayLeave } from "../lib/unsaved.js";
import { text } from "../lib/words.js";
import { grantCard } from "./grant-card.js";

/** @import { Shell } from "../console.js" */
/** @import { GrantChange, SceneGrant } from "../lib/types.js" */

/** @param {Shell} shell */
export async function rolesPage(shell) {
  const wanted = currentAddress().query.role;
  const { items: roles } = await shell.api.get("export-roles");
  if (roles.length === 0) return empty(text("console.roles.none"));
  const found = roles.find(({ id }) => id === wanted);
  let roleId = (found ?? roles[0]).id;
  const scenes = h("div", { class: "stack" });
  const roleChoice = select(
    roles.map(({ id, name }) => [id, name]),
    { change: changeRole },
  );
  const notFound = h("p", { class: "notice warn" }, text("console.roles.not_found"));

  function changeRole() {
    if (!mayLeave()) {
      roleChoice.value = roleId;
      return;
    }
    roleId = roleChoice.value;
    history.replaceState(null, "", addressOf("roles", { role: roleId }));
    notFound.remove();
    showRole();
  }

  function showRole() {
    roleChoice.value = roleId;
    load(scenes, () => roleCards(shell, roleId));
  }

  showRole();
  const choice = h("div", { class: "grid" }, field(text("console.roles.role"), roleChoice));
  return [Boolean(wanted) && !found && notFound, choice, scenes];
}

/**
 * One card for each scene.
 * @param {Shell} shell
 * @param {string} roleId
 */
async function roleCards({ api, session }, roleId) {
  /** @type {`roles/${string}/export-fields`} */
  const path = `roles/${encodeURIComponent(roleId)}/export-fields`;
  const box = h("div", { class: "stack" });
  const loaded = await api.exchange("GET", path);
  // One ETag covers all scenes of the role, so each save renews it for the other cards too.
  let etag = loaded.tag;
  let cards = loaded.answer.scenes.map((grant, index) => cardOf(grant, index === 0));

  /**
   * @param {SceneGrant} grant
   * @param {boolean} open
   */
  function cardOf(grant, open) {
    return grantCard(grant, { save, open, zone: session.config.timezone });
  }

  /** @param {GrantChange} change */
  async function save(change) {
    try {
      const saved = await api.exchange("PUT", path, change, { "If-Match": etag });
      etag = saved.tag;
      return saved.answer;
    } catch (error) {
      const isStale = error instanceof Problem && error.body.code === "grants_stale";
      if (isStale) await showNewer(change.scene);
      throw error;
    }
  }

  /**
   * Someone else has saved first. Cards of other scenes keep their edits, unless they changed too.
   * @param {string} refusedScene
   */
  async function showNewer(refusedScene) {
    const newer = await api.exchange("GET", path);
    etag = newer.tag;
    cards = newer.answer.scenes.map((grant) => {
      const old = cards.find((card) => card.scene === grant.scene);
      if (grant.scene !== refusedScene && old?.startsFrom(grant)) return old;
      return cardOf(grant, true);
    });
    const attributes = { class: "notice bad", role: "alert", tabindex: -1 };
    const notice = h("p", attributes, text("console.roles.stale"));
    fill(box, notice, elements());
    notice.focus();
  }

  const elements = () => cards.map((card) => card.element);
  return fill(box, elements());
}
