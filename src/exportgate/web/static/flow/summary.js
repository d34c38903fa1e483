/** What an export would be, shown before its start: its filters, rows, columns and guards. */

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { chips, failure } from "../lib/parts.js";
import { rows, text } from "../lib/words.js";

/** @import { Api } from "../lib/api.js" */
/** @import { Preview, Scene } from "../lib/types.js" */

const MAX_TEXT_SHOWN = 100;
/** From the strongest to the weakest, as in scenes/pasted.py. */
const SEPARATORS = [/[\r\n\u2028\u2029]/, /\t/, /[;\uff1b|]/, /[,\uff0c\u3001]/, /\s/];

/**
 * @param {Record<string, unknown>} filters
 * @param {Scene | undefined} scene
 * @param {object} options
 * @param {Api} [options.api] With it, ids are shown with their names.
 * @param {string[]} [options.words] The page's own wording, in place of the scene's labels.
 */
export function filterSummary(filters, scene, { api, words } = {}) {
  const applied = appliedFilters(filters, scene);
  /** @type {Node | string} */
  let shown = h("p", { class: "all-rows" }, text("console.summary.no_filter"));
  if (words) {
    if (words.length > 0) shown = chips(words);
  } else if (Object.keys(applied).length > 0) {
    shown = describeFilters(applied, scene, api && { api });
  }
  return h("div", {}, h("h3", {}, text("console.label.filters")), shown);
}

/**
 * Only those that narrow the rows. The server ignores paging keys and empty boxes.
 * @param {Record<string, unknown>} filters
 * @param {Scene | undefined} scene
 */
function appliedFilters(filters, scene) {
  if (!scene) return filters;
  /** @type {Record<string, unknown>} */
  const applied = {};
  for (const { name, many } of scene.filters) {
    const value = filters[name] ?? nestedValue(filters, name);
    const isEmpty = value == null || (typeof value === "string" && value.trim() === "");
    if (isEmpty) continue;
    applied[name] = many && typeof value === "string" ? splitPasted(value) : value;
  }
  return applied;
}

/**
 * A long paste becomes a list, which is shown cut short. A short one is shown as it was typed.
 * @param {string} pasted
 */
function splitPasted(pasted) {
  const trimmed = pasted.trim();
  const separator = SEPARATORS.find((one) => one.test(trimmed));
  if (!separator || trimmed.length <= MAX_TEXT_SHOWN) return trimmed;
  const values = trimmed.split(separator).map((value) => value.trim());
  return values.filter(Boolean);
}

/**
 * The filter `params.beginTime` may be sent as `{params: {beginTime}}`.
 * @param {Record<string, unknown>} filters
 * @param {string} name
 */
function nestedValue(filters, name) {
  const outer = Object.keys(filters).find((key) => name.startsWith(`${key}.`));
  if (outer === undefined) return undefined;
  const inner = /** @type {Record<string, unknown> | null} */ (filters[outer]);
  return inner?.[name.slice(outer.length + 1)];
}

/** The rows, columns and guards. Nothing waits for it, since a count may be slow. */
export class PreviewPanel {
  #count = h("p", { role: "status" });
  #guards = h("p", { class: "muted" });
  #columns = h("div");
  element = h("div", { class: "stack" }, h("div", {}, this.#count, this.#guards), this.#columns);
  /** @type {(() => Promise<Preview>) | null} */
  #next = null;
  #isLoading = false;
  #shownFields = "";
  #outlet;

  /** @param {Element} outlet Where a refusal is shown. */
  constructor(outlet) {
    this.#outlet = outlet;
  }

  /**
   * @param {string[]} fields Shown until the columns are known. One field may fill several.
   * @param {() => Promise<Preview>} [load]
   */
  show(fields, load) {
    // Columns that are known stay, so that the form does not jump at each choice.
    if (JSON.stringify(fields) !== this.#shownFields) {
      this.#shownFields = JSON.stringify(fields);
      this.#showColumns(text("console.summary.fields", { count: fields.length }), fields);
    }
    if (!load) return;
    fill(this.#count, text("console.summary.counting"));
    fill(this.#guards);
    this.#next = load;
    if (!this.#isLoading) this.#loadLatest();
  }

  /** One count runs at a time, so that quick changes do not pile queries on the database. */
  async #loadLatest() {
    this.#isLoading = true;
    while (this.#next) {
      const load = this.#next;
      this.#next = null;
      try {
        const preview = await load();
        if (!this.#next) this.#showPreview(preview);
      } catch (error) {
        if (!this.#next) this.#showFailure(error);
      }
    }
    this.#isLoading = false;
  }

  /** @param {Preview} preview */
  #showPreview(preview) {
    const { row_count, columns } = preview;
    if (row_count === null) {
      fill(this.#count, text("console.summary.count_guarded"));
    } else {
      fill(this.#count, h("strong", {}, rows(row_count)));
    }
    fill(this.#guards, guardsOf(preview).join(" · "));
    if (columns) {
      this.#showColumns(text("console.choices.columns", { count: columns.length }), columns);
    }
  }

  /** @param {unknown} error */
  #showFailure(error) {
    fill(this.#count, text("console.summary.not_counted"));
    if (isRefusalOfExport(error)) fill(this.#outlet, failure(error));
  }

  /**
   * @param {string} title
   * @param {string[]} labels
   */
  #showColumns(title, labels) {
    fill(this.#columns, h("h3", {}, title), chips(labels));
  }
}

/** @param {Preview} preview */
function guardsOf({ needs_step_up, needs_approval, encrypted }) {
  const lines = [];
  if (needs_step_up) lines.push(text("console.summary.needs_step_up"));
  if (needs_approval) lines.push(text("console.summary.needs_approval"));
  if (needs_approval === null) lines.push(text("console.summary.may_need_approval"));
  if (encrypted) lines.push(text("console.summary.encrypted"));
  return lines;
}

/**
 * False if only the preview failed: a proxy gave up waiting, or the list budget is spent.
 * @param {unknown} error
 */
function isRefusalOfExport(error) {
  const code = error instanceof Problem && error.body.code;
  return Boolean(code) && code !== "list_budget_spent";
}
