/** The links to the console's pages, each with its count if it has one. */

import { fill, h } from "./dom.js";
import { keepFresh } from "./polling.js";
import { text } from "./words.js";

/** @import { Page } from "../console.js" */

/** A page need not count further than one more than this. */
export const MAX_COUNT = 99;

export class Navigation {
  element = h("nav", { "aria-label": text("console.frame.pages") });
  /** @type {Map<string, HTMLElement>} */
  #links = new Map();
  /** @type {Map<string, () => Promise<void>>} */
  #counters = new Map();

  /** @param {Page[]} pages */
  constructor(pages) {
    for (const [index, page] of pages.entries()) {
      const startsGroup = page.group && page.group !== pages[index - 1]?.group;
      if (startsGroup) this.element.append(h("span", { class: "group" }, page.group));
      const link = h("a", { href: `#/${page.path}` }, page.title);
      this.element.append(link);
      this.#links.set(page.path, link);
      if (page.count) this.#counters.set(page.path, addCounter(link, page.path, page.count));
    }
  }

  /** @param {Page | undefined} page */
  markCurrent(page) {
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const link = page && this.#links.get(page.path);
    link?.setAttribute("aria-current", "page");
    link?.scrollIntoView({ block: "nearest", inline: "center" });
  }

  /** @param {string} path */
  recount(path) {
    this.#counters.get(path)?.();
  }
}

/**
 * The count is the link's description, so that the link keeps its name for a screen reader.
 * @param {HTMLElement} link
 * @param {string} path
 * @param {() => Promise<number>} count
 */
function addCounter(link, path, count) {
  const counter = h("span", { id: `count-${path}`, class: "count", "aria-hidden": "true" });
  link.append(counter);
  link.setAttribute("aria-describedby", counter.id);

  async function refresh() {
    const found = await count();
    const shown = found > MAX_COUNT ? `${MAX_COUNT}+` : found;
    fill(counter, found > 0 && shown);
  }

  // No count would say that nothing waits.
  return keepFresh(link, refresh, () => fill(counter, "?"));
}
