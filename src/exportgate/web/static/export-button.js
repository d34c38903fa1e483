/** <export-button scene="order">, for any page of the same site. docs/console.md says how to use it. */

import { ExportDialog } from "./flow/dialog.js";
import { Api, isUnfinished } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { statusName, text } from "./lib/words.js";

/** @template Value @param {Value | (() => Value | Promise<Value>)} given @returns {Promise<Value>} */
const current = async (given) => (given instanceof Function ? given() : given);

export class ExportButton extends HTMLElement {
  static observedAttributes = ["scene"];

  #root = this.attachShadow({ mode: "open" });
  #api = new Api(() => current(this.headers));
  #button = h("button", {
    type: "button",
    class: "primary",
    part: "button",
    "aria-describedby": "note",
  });
  #note = h("span", { id: "note", class: "muted small", role: "status" });
  #dialog = new ExportDialog(
    this.#api,
    (task) => this.#track(task),
    () => this.#begin(),
  );
  /** @type {import("./lib/api.js").Task | null} */
  #task = null;
  /** @type {import("./lib/api.js").Offer} */
  #offer = { fields: [] };

  constructor() {
    super();
    /** @type {Record<string, unknown> | (() => Record<string, unknown>) | undefined} */
    this.filters = this.filters;
    /** @type {string[] | (() => string[]) | undefined} */
    this.order = this.order;
    /** @type {import("./lib/api.js").Headers | (() => import("./lib/api.js").Headers | Promise<import("./lib/api.js").Headers>)} */
    this.headers = this.headers ?? {};
    this.#button.addEventListener("click", () =>
      this.#clicked().catch((error) => fill(this.#note, error.message)),
    );
  }

  connectedCallback() {
    const styles = h("link", {
      rel: "stylesheet",
      href: new URL("controls.css", import.meta.url).href,
    });
    fill(this.#root, styles, this.#button, this.#note, this.#dialog.element);
    this.#dialog.element.onclose = () => this.#task && !this.#awaitsPerson() && this.#track(null);
    this.#track(this.#task, false);
    setTimeout(() => this.refresh()); // Frameworks set properties just after they attach an element.
  }

  /** @param {string} _name @param {string | null} before */
  attributeChangedCallback(_name, before) {
    if (before !== null && this.isConnected) this.refresh();
  }

  /** Ask again which fields the account has, and take up a task from before the page was reloaded. */
  async refresh() {
    const earlier = sessionStorage.getItem(this.#memory);
    try {
      await this.#askForFields();
      const task = earlier && (await this.#api.get(`export-tasks/${earlier}`).catch(() => null));
      if (task && task.status !== "expired") this.#dialog.follow(task, false);
    } catch (error) {
      fill(this.#note, error instanceof Error && error.message);
    }
  }

  get #scene() {
    return this.getAttribute("scene") ?? "";
  }

  get #memory() {
    return `exportgate.task ${location.pathname} ${this.#scene}`;
  }

  async #askForFields() {
    this.#offer = await this.#api.get("export-fields", { scene: this.#scene });
    this.#button.disabled = !this.#offer.fields.length;
    fill(this.#note, this.#button.disabled && text("console.button.no_fields"));
  }

  async #clicked() {
    return this.#task ? this.#dialog.open() : this.#begin();
  }

  async #begin() {
    await this.#askForFields();
    // Without filters the export is of everything, so a page that forgot them must not get that by default.
    if (this.filters === undefined) throw new Error(text("console.button.filters_not_set"));
    if (!this.#offer.fields.length) return;
    const query = { filters: await current(this.filters), order: await current(this.order) };
    const formats = await this.#api.get("export-formats");
    this.#dialog.start(this.#scene, query, this.#offer, formats.items);
    this.#track(null);
  }

  #awaitsPerson() {
    return this.#task !== null && (isUnfinished(this.#task) || this.#task.status === "completed");
  }

  /** @param {import("./lib/api.js").Task | null} task */
  #track(task, remember = true) {
    const isNews =
      task !== null && (task.id !== this.#task?.id || task.status !== this.#task.status);
    this.#task = task;
    if (isNews) this.dispatchEvent(new CustomEvent("export-task", { detail: task, bubbles: true }));
    const percent = task?.status === "processing" ? ` ${task.progress}%` : "";
    fill(
      this.#button,
      task ? statusName(task.status) + percent : h("slot", {}, text("console.export")),
    );
    if (task) sessionStorage.setItem(this.#memory, task.id);
    else if (remember) sessionStorage.removeItem(this.#memory);
  }
}

if (!customElements.get("export-button")) customElements.define("export-button", ExportButton);
