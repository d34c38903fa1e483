/** Pieces that many pages have. */

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { statusName, text } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {unknown} error @param {() => void} [retry] */
export function failure(error, retry) {
  const traceId = error instanceof Problem && error.status >= 500 && error.body.trace_id;
  const mayPass = !(error instanceof Problem && [400, 404, 413, 422].includes(error.status));
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    h("p", {}, error instanceof Error ? error.message : String(error)),
    traceId &&
      h("p", { class: "small" }, text("console.label.trace_id"), " ", h("code", {}, traceId)),
    retry && mayPass && h("button", { type: "button", click: retry }, text("console.try_again")),
  );
}

/** @param {string} message */
export const empty = (message) => h("p", { class: "empty" }, message);

export const loading = () =>
  h("p", { class: "empty loading", role: "status" }, text("console.loading"));

/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/**
 * Show that the box is loading, then what `build` gives, or why it failed. Of two loads, the later one stays.
 * @template {Element} Box
 * @param {Box} box @param {() => Promise<Child | Child[]>} build
 */
export function load(box, build) {
  const turn = {};
  latest.set(box, turn);
  fill(box, loading());
  build()
    .catch((error) => failure(error, () => load(box, build)))
    .then((content) => latest.get(box) === turn && fill(box, content));
  return box;
}

/**
 * A listener that runs once at a time and shows a failure in `outlet`.
 * @param {Element} outlet @param {(event: Event) => Promise<unknown>} action
 */
export function attempt(outlet, action) {
  let busy = false;
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const source = /** @type {Element} */ (event.currentTarget);
    source.setAttribute("aria-busy", "true");
    fill(outlet);
    await action(event).catch((error) => fill(outlet, failure(error)));
    source.removeAttribute("aria-busy");
    busy = false;
  };
}

/** @param {string} label @param {Child} control */
export const field = (label, control) =>
  h("label", { class: "field" }, h("span", {}, label), control);

/** @param {HTMLInputElement} input @param {string} label */
export const tick = (input, label) => h("label", { class: "tick" }, input, label);

/** @param {[unknown, string][]} options @param {Record<string, unknown>} attributes */
export const select = (options, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value: String(value) }, label)),
  );

/** @param {string[]} labels @param {string} tone */
export const chips = (labels, tone = "") =>
  h(
    "ul",
    { class: `chips ${tone}` },
    labels.map((label) => h("li", {}, label)),
  );

/** @param {string} status */
export const badge = (status) => h("span", { class: `badge ${status}` }, statusName(status));

/** @param {[string, Child | Child[]][]} pairs Those without a value are left out. */
export const facts = (pairs) =>
  h(
    "dl",
    {},
    pairs
      .filter(([, value]) => value)
      .flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

/** @param {string} name @param {string[]} headers @param {(Child | Child[])[][]} cells */
export const table = (name, headers, cells) =>
  h(
    "div",
    { class: "scroll", tabindex: 0, role: "region", "aria-label": name },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headers.map((header) => h("th", { scope: "col" }, header)),
        ),
      ),
      h(
        "tbody",
        {},
        cells.map((row) =>
          h(
            "tr",
            {},
            row.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

/**
 * One page at a time, with buttons to the next and back.
 * @template {{next: string | null}} Page
 * @param {(cursor: string) => Promise<Page>} fetchPage @param {(page: Page) => Child | Child[]} show
 */
export function paged(fetchPage, show) {
  const box = h("div", { tabindex: -1 });
  /** @param {string[]} cursors */
  const turnTo = (cursors) => go(cursors).focus({ preventScroll: true });
  /** @param {string[]} cursors @returns {HTMLElement} */
  const go = (cursors) =>
    load(box, async () => {
      const page = await fetchPage(cursors.at(-1) ?? "");
      const back = {
        type: "button",
        disabled: !cursors.length,
        click: () => turnTo(cursors.slice(0, -1)),
      };
      const on = {
        type: "button",
        disabled: !page.next,
        click: () => turnTo([...cursors, page.next ?? ""]),
      };
      const pager = [
        h("button", back, text("console.previous")),
        h("button", on, text("console.next")),
      ];
      return [
        show(page),
        Boolean(page.next || cursors.length) && h("div", { class: "actions" }, pager),
      ].flat();
    });
  return go([]);
}
