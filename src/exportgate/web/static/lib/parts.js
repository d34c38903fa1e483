/** Elements that many pages use. */

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { shortened } from "./long-text.js";
import { statusName, text } from "./words.js";

/** @import { Child } from "./dom.js" */

/** The same request would get these statuses again. */
const NOT_RETRYABLE = [400, 404, 413, 422];
const MAX_CHIPS = 40;

/**
 * A button that does not submit its form.
 * @param {string} label
 * @param {(event: Event) => unknown} click
 * @param {Record<string, unknown>} attributes
 */
export const button = (label, click, attributes = {}) =>
  h("button", { type: "button", click, ...attributes }, label);

/** @param {string} label */
export const submitButton = (label) => h("button", { class: "primary" }, label);

/** @param {...(Child | Child[])} buttons */
export const actions = (...buttons) => h("div", { class: "actions" }, ...buttons);

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export const card = (title, ...content) =>
  h("section", { class: "card" }, h("h2", {}, title), ...content);

/**
 * A card that is the whole page.
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export const pageCard = (title, ...content) =>
  h("div", { class: "card alone" }, h("h1", {}, title), ...content);

/** @param {string[]} lines */
export const paragraphs = (lines) => lines.map((line) => h("p", {}, line));

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function failure(error, retry) {
  const problem = error instanceof Problem ? error : null;
  const status = problem?.status ?? 0;
  const message = error instanceof Error ? error.message : String(error);
  const notice = h("div", { class: "notice bad", role: "alert" }, h("p", {}, message));
  const traceId = problem?.body.trace_id;
  if (traceId && status >= 500) {
    const label = text("console.label.trace_id");
    notice.append(h("p", { class: "small" }, label, " ", h("code", {}, traceId)));
  }
  if (retry && !NOT_RETRYABLE.includes(status)) {
    notice.append(button(text("console.try_again"), retry));
  }
  return notice;
}

/**
 * For a page that still shows what it had when a refresh failed.
 * @param {unknown} error
 * @param {() => void} retry
 */
export function outOfDate(error, retry) {
  const notice = failure(error, retry);
  notice.prepend(h("strong", {}, text("console.out_of_date")));
  return notice;
}

/** @param {string} message */
export const empty = (message) => h("p", { class: "empty" }, message);

export const loading = () =>
  h("p", { class: "empty loading", role: "status" }, text("console.loading"));

/** @type {WeakMap<Element, symbol>} */
const latestLoads = new WeakMap();

/**
 * Show that the box is loading. Then show what `build` gives, or why it failed.
 * If two loads of one box overlap, the one that started later wins.
 * @template {Element} Box
 * @param {Box} box
 * @param {() => Promise<Child | Child[]>} build
 */
export function load(box, build) {
  const thisLoad = Symbol();
  latestLoads.set(box, thisLoad);
  fill(box, loading());
  build()
    .catch((error) => failure(error, () => load(box, build)))
    .then((content) => {
      if (latestLoads.get(box) === thisLoad) fill(box, content);
    });
  return box;
}

/**
 * Make a listener that shows its failure in `outlet`. It ignores events while it runs.
 * @param {Element} outlet
 * @param {(event: Event) => Promise<unknown>} action
 * @returns {(event: Event) => Promise<void>}
 */
export function attempt(outlet, action) {
  let busy = false;
  return async (event) => {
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

/**
 * @param {string} label
 * @param {Child} control
 */
export const field = (label, control) =>
  h("label", { class: "field" }, h("span", {}, label), control);

/**
 * The first and the last day of a period.
 * @param {Record<string, string>} values
 */
export const periodFields = ({ from, to } = {}) => [
  field(text("console.from"), h("input", { name: "from", type: "date", value: from })),
  field(text("console.to"), h("input", { name: "to", type: "date", value: to })),
];

/**
 * A form for an action that must be explained.
 * @param {string} label Of the note.
 * @param {string} action Of the button.
 * @param {(note: string) => Promise<unknown>} send
 * @param {string} tone
 */
export function noteForm(label, action, send, tone = "primary") {
  const note = h("textarea", { rows: 2, required: true, maxlength: 1000 });
  const outlet = h("div");
  const submit = attempt(outlet, () => send(note.value));
  const buttons = actions(h("button", { class: tone }, action));
  return h("form", { submit }, field(label, note), outlet, buttons);
}

/** @param {[label: string, href: string, isCurrent: boolean][]} choices */
export function tabs(choices) {
  const links = choices.map(([label, href, isCurrent]) =>
    h("a", { href, "aria-current": isCurrent && "true" }, label),
  );
  return h("div", { class: "tabs" }, links);
}

/**
 * A checkbox or a radio button with its label.
 * @param {HTMLInputElement} input
 * @param {string} label
 */
export const tick = (input, label) => h("label", { class: "tick" }, input, label);

/**
 * @param {[value: unknown, label: string][]} options
 * @param {Record<string, unknown>} attributes
 */
export function select(options, attributes = {}) {
  const elements = options.map(([value, label]) => h("option", { value: String(value) }, label));
  return h("select", attributes, elements);
}

/**
 * Of a long label or a long list, the rest is shown on request.
 * @param {string[]} labels
 * @param {string} tone
 */
export function chips(labels, tone = "") {
  /** @param {string[]} some */
  const itemsOf = (some) => some.map((label) => h("li", {}, shortened(label)));
  const list = h(
    "ul",
    { class: `chips ${tone}`, tabindex: -1 },
    itemsOf(labels.slice(0, MAX_CHIPS)),
  );
  function showAll() {
    fill(list, itemsOf(labels));
    list.focus({ preventScroll: true });
  }

  if (labels.length > MAX_CHIPS) {
    const label = text("console.long.all_items", { count: labels.length });
    list.append(h("li", {}, button(label, showAll, { class: "quiet" })));
  }
  return list;
}

/** @param {string} status */
export const badge = (status) => h("span", { class: `badge ${status}` }, statusName(status));

/**
 * A list of names and values. A name without a value is left out. A long text is shortened.
 * @param {[name: string, value: Child | Child[]][]} pairs
 */
export function facts(pairs) {
  const list = h("dl");
  for (const [name, value] of pairs) {
    if (!value) continue;
    const shown = typeof value === "string" ? shortened(value) : value;
    list.append(h("dt", {}, name), h("dd", {}, shown));
  }
  return list;
}

/**
 * @param {string} name For screen readers.
 * @param {Child[]} headers
 * @param {(Child | Child[])[][]} rows
 */
export function table(name, headers, rows) {
  const headerCells = headers.map((header) => h("th", { scope: "col" }, header));
  const head = h("thead", {}, h("tr", {}, headerCells));
  const body = h("tbody");
  for (const row of rows) {
    const cells = row.map((cell) => h("td", {}, cell));
    body.append(h("tr", {}, cells));
  }
  // It can take the focus, so that the keyboard can scroll it.
  const region = { class: "scroll", tabindex: 0, role: "region", "aria-label": name };
  return h("div", region, h("table", {}, head, body));
}

/**
 * Show one page at a time, with buttons to the previous and the next.
 * @template {{next?: string | null}} Page
 * @param {(cursor: string) => Promise<Page>} fetchPage
 * @param {(page: Page) => Child | Child[]} show
 */
export function paged(fetchPage, show) {
  const box = h("div", { tabindex: -1 });

  /** @param {string[]} cursors Of each page so far. The API has no cursor that leads back. */
  async function build(cursors) {
    const page = await fetchPage(cursors.at(-1) ?? "");
    const content = [show(page)].flat();
    const isFirst = cursors.length === 0;
    if (isFirst && !page.next) return content;
    const goBack = () => goTo(cursors.slice(0, -1));
    const goOn = () => goTo([...cursors, page.next ?? ""]);
    const previous = button(text("console.previous"), goBack, { disabled: isFirst });
    const next = button(text("console.next"), goOn, { disabled: !page.next });
    return [...content, actions(previous, next)];
  }

  /** @param {string[]} cursors */
  function goTo(cursors) {
    load(box, () => build(cursors));
    box.focus({ preventScroll: true });
  }

  return load(box, () => build([]));
}
