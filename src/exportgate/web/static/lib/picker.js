/** A box in which a filter's ids are picked by name. The form gets the ids from hidden inputs. */

import { fill, h } from "./dom.js";
import { namesOfIds } from "./options.js";
import { button, field } from "./parts.js";
import { text } from "./words.js";

/** @import { Api } from "./api.js" */
/** @import { Filter, Option, Scene } from "./types.js" */

const TYPING_PAUSE_MS = 250;
let pickersMade = 0;

export class Picker {
  #id = `options-${++pickersMade}`;
  #input = h("input", {
    role: "combobox",
    autocomplete: "off",
    placeholder: text("console.any"),
    "aria-autocomplete": "list",
    "aria-controls": this.#id,
  });
  #list = h("ul", { id: this.#id, role: "listbox", tabindex: -1 });
  #note = h("p", { class: "muted small", role: "status" });
  #popup = h("div", { class: "popup" }, this.#list, this.#note);
  #values = h("div", { class: "picked" });
  /** @type {Option[]} */
  #picked = [];
  /** @type {Option[]} */
  #offered = [];
  #active = -1;
  /** It goes up with each search, so that a late answer is not shown. */
  #generation = 0;
  #api;
  #scene;
  #filter;

  /**
   * @param {Api} api
   * @param {Scene} scene
   * @param {Filter} filter
   * @param {string[]} ids Those that are picked at the start.
   */
  constructor(api, scene, filter, ids) {
    this.#api = api;
    this.#scene = scene;
    this.#filter = filter;
    this.#list.setAttribute("aria-label", text("console.picker.options"));
    const box = field(filter.label, this.#input);
    this.element = h("div", { class: "picker" }, box, this.#popup, this.#values);
    this.#input.addEventListener("click", () => this.#search());
    this.#input.addEventListener("input", () => this.#onTyping());
    this.#input.addEventListener("keydown", (event) => this.#onKey(event));
    this.#input.addEventListener("blur", () => this.#close());
    // Otherwise the box would lose the focus, and close the list before the click.
    this.#popup.addEventListener("mousedown", (event) => event.preventDefault());
    this.#close();
    this.#setPicked(ids.map((id) => ({ value: id, label: id })));
    if (ids.length > 0) this.#showNames();
  }

  async #showNames() {
    const picked = this.#picked;
    const typed = this.#input.value;
    const ids = picked.map((one) => one.value);
    const names = await namesOfIds({ api: this.#api }, this.#scene, this.#filter, ids);
    if (picked !== this.#picked || typed !== this.#input.value) return;
    this.#setPicked(ids.map((id) => ({ value: id, label: names.get(id) ?? id })));
  }

  /** @param {Option[]} picked */
  #setPicked(picked) {
    const { name, many } = this.#filter;
    this.#picked = picked;
    const hidden = picked.map(({ value }) => h("input", { type: "hidden", name, value }));
    fill(this.#values, hidden, many && picked.map((one) => this.#removeButton(one)));
    this.#input.value = many ? "" : picked.map((one) => one.label).join(", ");
    this.#input.setCustomValidity("");
  }

  /** @param {Option} option */
  #removeButton(option) {
    const remove = () => {
      this.#setPicked(this.#picked.filter((one) => one !== option));
      this.#input.focus();
    };
    const label = text("console.picker.remove", { name: option.label });
    return button(`${option.label} ×`, remove, { class: "small", "aria-label": label });
  }

  /** Text that was typed but not picked is invalid, since the form would go without it. */
  #onTyping() {
    if (!this.#filter.many) {
      this.#picked = [];
      fill(this.#values);
    }
    const fault = this.#input.value.trim() ? text("console.picker.pick_one") : "";
    this.#input.setCustomValidity(fault);
    this.#search(TYPING_PAUSE_MS);
  }

  async #search(delay = 0) {
    const generation = ++this.#generation;
    this.#show([], text("console.loading"));
    await new Promise((resolve) => setTimeout(resolve, delay));
    if (generation !== this.#generation) return;
    const search = this.#input.validity.valid ? "" : this.#input.value.trim();
    const { options, note } = await this.#find(search);
    if (generation === this.#generation) this.#show(options, note);
  }

  /**
   * If there are no names to be had, the text can be picked as an id.
   * @param {string} search
   */
  async #find(search) {
    const asId = search ? [{ value: search, label: search }] : [];
    try {
      const body = { scene: this.#scene.scene, filter: this.#filter.name, search };
      const { items, has_more, offered } = await this.#api.post("export-filter-options", body);
      if (!offered) return { options: asId, note: text("console.picker.not_offered") };
      if (items.length === 0) return { options: [], note: text("console.picker.none") };
      return { options: items, note: has_more ? text("console.picker.more") : "" };
    } catch (error) {
      return { options: asId, note: error instanceof Error ? error.message : String(error) };
    }
  }

  /**
   * @param {Option[]} options
   * @param {string} note
   */
  #show(options, note) {
    this.#offered = options;
    const items = options.map((option, index) => {
      const click = () => this.#pick(option);
      return h("li", { id: `${this.#id}-${index}`, role: "option", click }, describe(option));
    });
    fill(this.#list, items);
    fill(this.#note, note || null);
    this.#activate(-1);
    this.#popup.hidden = false;
    this.#input.setAttribute("aria-expanded", "true");
  }

  #close() {
    this.#generation += 1;
    this.#activate(-1);
    this.#popup.hidden = true;
    this.#input.setAttribute("aria-expanded", "false");
  }

  /** @param {number} index Of the option that Enter would pick, or -1 for none. */
  #activate(index) {
    this.#active = index;
    const items = [...this.#list.children];
    const active = items[index];
    for (const item of items) item.setAttribute("aria-selected", String(item === active));
    if (active) this.#input.setAttribute("aria-activedescendant", active.id);
    else this.#input.removeAttribute("aria-activedescendant");
    active?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Option} option */
  #pick(option) {
    const others = this.#picked.filter((one) => one.value !== option.value);
    this.#setPicked(this.#filter.many ? [...others, option] : [option]);
    this.#close();
    this.#input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing) return; // These keys then belong to the input method.
    const isOpen = !this.#popup.hidden;
    if (event.key === "ArrowDown" && !isOpen) {
      this.#search();
    } else if (event.key === "ArrowDown") {
      this.#activate(Math.min(this.#active + 1, this.#offered.length - 1));
    } else if (event.key === "ArrowUp" && isOpen) {
      this.#activate(Math.max(this.#active - 1, -1));
    } else if (event.key === "Enter" && this.#active >= 0) {
      this.#pick(this.#offered[this.#active]);
    } else if (event.key === "Escape" && isOpen) {
      this.#close();
    } else {
      return;
    }
    event.preventDefault();
  }
}

/**
 * The id is shown too, since two options may have the same name.
 * @param {Option} option
 */
function describe({ value, label }) {
  if (label === value) return text("console.picker.as_id", { id: value });
  return [label, " ", h("small", { class: "muted" }, value)];
}
