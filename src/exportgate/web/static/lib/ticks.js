/** The ticked rows of a list. They stay ticked from page to page. */

import { h } from "./dom.js";
import { tick } from "./parts.js";
import { text } from "./words.js";

/** @import { Selection } from "./types.js" */

export class Ticks {
  /** @type {Set<string>} */
  #ids = new Set();
  #filterName = "";
  #updateBoxes = () => {};
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get count() {
    return this.#ids.size;
  }

  /** The filter that gives the ticked rows. With no ticks there is none. */
  get filters() {
    return this.count > 0 ? { [this.#filterName]: [...this.#ids] } : {};
  }

  clear() {
    this.#set([...this.#ids], false);
  }

  /**
   * A box for each row of a page, and one for all of them.
   * @param {Selection} selection
   */
  boxesFor({ filter, values }) {
    this.#filterName = filter;
    const forPage = this.#box(values, text("console.list.tick_page"));
    const forRows = values.map((id) => this.#box([id], text("console.list.tick_row", { id })));
    this.#updateBoxes = () => {
      for (const box of [forPage, ...forRows]) box.update();
    };
    this.#updateBoxes();
    return { header: forPage.element, cells: forRows.map((box) => box.element) };
  }

  /**
   * @param {string[]} ids
   * @param {string} label
   */
  #box(ids, label) {
    const input = h("input", { type: "checkbox", "aria-label": label });
    input.addEventListener("change", () => this.#set(ids, input.checked));
    const update = () => {
      const ticked = ids.filter((id) => this.#ids.has(id));
      input.checked = ticked.length === ids.length;
      input.indeterminate = !input.checked && ticked.length > 0;
    };
    return { element: tick(input, ""), update };
  }

  /**
   * @param {string[]} ids
   * @param {boolean} isTicked
   */
  #set(ids, isTicked) {
    for (const id of ids) {
      if (isTicked) this.#ids.add(id);
      else this.#ids.delete(id);
    }
    this.#updateBoxes();
    this.#onChange();
  }
}
