/** Who took this customer's data? The value stays out of the address, and so out of the history. */

import { fill, h } from "../lib/dom.js";
import { field, paged, paragraphs, select, submitButton } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { exportCard } from "./export-card.js";

/** @import { Shell } from "../console.js" */
/** @import { Holder, Lookup } from "../lib/types.js" */

const PAGE_SIZE = 50;

/** @param {Shell} shell */
export async function lookupPage(shell) {
  const result = h("div", { "aria-live": "polite" });
  const box = h("input", { required: true, autocomplete: "off", spellcheck: "false" });
  /** @type {[string, string][]} */
  const scenes = Object.values(shell.me.scenes).map(({ scene, label }) => [scene, label]);
  const scene = select([["", text("console.any")], ...scenes]);
  const form = h(
    "form",
    { class: "row" },
    field(text("console.lookup.value"), box),
    field(text("console.label.scene"), scene),
    submitButton(text("console.lookup.submit")),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const asked = { value: box.value, scene: scene.value || null, limit: PAGE_SIZE };
    /** @param {string} cursor */
    const fetchPage = (cursor) => shell.api.post("export-lookups", { ...asked, cursor });
    fill(
      result,
      paged(fetchPage, (page) => describeAnswer(shell, page)),
    );
  });
  const about = h("p", { class: "muted" }, text("console.lookup.about"));
  return [h("section", { class: "card" }, about, form), result];
}

/**
 * @param {Shell} shell
 * @param {Lookup} answer
 */
function describeAnswer(shell, { items, next, searched, searched_fields, notes }) {
  const taskIds = [...new Set(items.map((item) => item.task_id))];
  const headline = text("console.lookup.found", { found: taskIds.length, count: searched });
  const lines = [...notes];
  if (next) lines.unshift(text("console.lookup.more"));
  if (searched_fields.length > 0) {
    lines.push(text("console.lookup.searched_fields", { fields: searched_fields }));
  }
  const tone = notes.length > 0 ? "warn" : "";
  const notice = h("div", { class: `notice ${tone}` }, h("h2", {}, headline), paragraphs(lines));
  const cards = taskIds.map((taskId) => {
    const own = items.filter((item) => item.task_id === taskId);
    const fields = paragraphs(own.map(describeField));
    return exportCard(shell, own[0], [text("console.lookup.field"), fields]);
  });
  return h("div", { class: "stack" }, notice, cards);
}

/** @param {Holder} holder */
const describeField = ({ field_label: label, is_exact }) =>
  is_exact ? label : text("console.lookup.other_spelling", { label });
