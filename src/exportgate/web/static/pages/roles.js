import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt, chips, empty, field, load, select, tick } from "../lib/parts.js";
import { number, text } from "../lib/words.js";

/** @typedef {{scene: string, label: string, fields: import("../lib/api.js").Field[], field_keys: string[], max_rows: number | null}} Granted */
/** @typedef {(grant: object) => Promise<Pick<Granted, "field_keys" | "max_rows">>} Save */

/** @param {import("../console.js").Shell} shell */
export async function rolesPage({ api }) {
  /** @type {import("../lib/api.js").Person[]} */
  const roles = (await api.get("export-roles")).items;
  if (!roles.length) return empty(text("console.roles.none"));
  const scenes = h("div", { class: "stack" });
  const choice = select(
    roles.map(({ id, name }) => [id, name]),
    { change: () => showRole() },
  );

  /** @param {import("../lib/dom.js").Child} [notice] @param {string} [openScene] @returns {HTMLElement} */
  const showRole = (notice, openScene) =>
    load(scenes, async () => {
      const path = `roles/${encodeURIComponent(choice.value)}/export-fields`;
      let { answer, tag } = await api.exchange("GET", path);
      /** @param {string} scene @returns {Save} */
      const saving = (scene) => async (grant) => {
        try {
          const saved = await api.exchange("PUT", path, { scene, ...grant }, { "If-Match": tag });
          tag = saved.tag;
          return saved.answer;
        } catch (error) {
          if (error instanceof Problem && error.body.code === "grants_stale")
            showRole(staleNotice(), scene);
          throw error;
        }
      };
      /** @type {Granted[]} */
      const granted = answer.scenes;
      const open = openScene ?? granted[0]?.scene;
      return [
        notice,
        ...granted.map((one) => sceneCard(one, saving(one.scene), one.scene === open)),
      ];
    });
  showRole();
  return [h("div", { class: "grid" }, field(text("console.roles.role"), choice)), scenes];
}

const staleNotice = () =>
  h("p", { class: "notice bad", role: "alert" }, text("console.roles.stale"));

/** @param {number | null} cap */
const capInWords = (cap) => (cap === null ? text("console.roles.no_cap") : number(cap));

/**
 * What is shown as saved is always what the server last said.
 * @param {Granted} granted @param {Save} saveGrant @param {boolean} open
 */
function sceneCard(granted, saveGrant, open) {
  const { label, fields } = granted;
  const [count, changes, outlet] = [
    h("span", { class: "muted" }),
    h("div", { class: "stack", role: "status" }),
    h("div"),
  ];
  const boxes = fields.map(() => h("input", { type: "checkbox" }));
  const limit = h("input", {
    type: "number",
    min: 0,
    step: 1,
    placeholder: text("console.roles.cap_placeholder"),
  });
  const save = h("button", { class: "primary" }, text("console.roles.save"));
  const wantedCap = () => (limit.value === "" ? null : Number(limit.value));
  const changed = (/** @type {boolean} */ to) =>
    fields.filter(
      ({ key }, index) => boxes[index].checked === to && granted.field_keys.includes(key) !== to,
    );

  function showChanges() {
    const [added, removed] = [true, false].map((to) => changed(to).map((one) => one.label));
    save.disabled = !(added.length || removed.length || wantedCap() !== granted.max_rows);
    fill(
      changes,
      added.length > 0 &&
        h("div", {}, h("h3", {}, text("console.roles.will_grant")), chips(added, "good")),
      removed.length > 0 &&
        h("div", {}, h("h3", {}, text("console.roles.will_revoke")), chips(removed, "bad")),
      wantedCap() !== granted.max_rows &&
        h(
          "p",
          {},
          text("console.roles.cap_change", {
            before: capInWords(granted.max_rows),
            after: capInWords(wantedCap()),
          }),
        ),
    );
  }

  /** @param {(key: string) => boolean} ticked */
  function tickAll(ticked) {
    for (const [index, box] of boxes.entries()) box.checked = ticked(fields[index].key);
    showChanges();
  }

  function showSaved() {
    limit.value = String(granted.max_rows ?? "");
    fill(count, `${granted.field_keys.length} / ${fields.length}`);
    tickAll((key) => granted.field_keys.includes(key));
  }

  const submit = attempt(outlet, async () => {
    const field_keys = fields.filter((_, index) => boxes[index].checked).map(({ key }) => key);
    granted = { ...granted, ...(await saveGrant({ field_keys, max_rows: wantedCap() })) };
    showSaved();
    const said = h("p", { class: "notice good", tabindex: -1 }, text("console.roles.saved"));
    fill(changes, said);
    said.focus();
  });

  showSaved();
  const all = h(
    "button",
    { type: "button", click: () => tickAll(() => true) },
    text("console.roles.select_all"),
  );
  const none = h(
    "button",
    { type: "button", click: () => tickAll(() => false) },
    text("console.roles.select_none"),
  );
  return h(
    "details",
    { class: "card", open },
    h("summary", {}, h("strong", {}, label), count),
    h(
      "form",
      { submit, input: showChanges, "aria-label": label },
      h(
        "div",
        { class: "grid ticks" },
        fields.map((one, index) => tick(boxes[index], one.label)),
      ),
      h("div", { class: "row" }, all, none, field(text("console.roles.cap"), limit)),
      changes,
      outlet,
      h("div", { class: "actions" }, save),
    ),
  );
}
