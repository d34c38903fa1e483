/** <export-button scene="order">, for a host's own pages. See docs/console.md. */

import { ExportDialog } from "./flow/dialog.js";
import { Api, isUnfinished } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { followLanguageOf, statusName, text } from "./lib/words.js";

/** @import { Headers } from "./lib/api.js" */
/** @import { Task } from "./lib/types.js" */

/**
 * A host sets each property to a value, or to a function that gives the value when it is needed.
 * @template Value
 * @typedef {Value | (() => Value | Promise<Value>)} Property
 */

/**
 * @template Value
 * @param {Property<Value>} property
 * @returns {Promise<Value>}
 */
const read = async (property) => (property instanceof Function ? property() : property);

export class ExportButton extends HTMLElement {
  static observedAttributes = ["scene"];

  #root = this.attachShadow({ mode: "open" });
  #api = new Api(() => read(this.headers));
  #button = h("button", {
    type: "button",
    class: "primary",
    part: "button",
    "aria-describedby": "note",
  });
  #note = h("span", { id: "note", class: "muted small", role: "status" });
  #dialog = new ExportDialog(this.#api, {
    onTask: (task) => this.#track(task),
    startAnother: () => this.#begin(),
  });
  /** @type {Task | null} */
  #task = null;

  constructor() {
    super();
    // A page may set these before this module has loaded. Class fields would overwrite them.
    /** @type {Property<Record<string, unknown>> | undefined} */
    this.filters = this.filters;
    /** @type {Property<string[]> | undefined} */
    this.order = this.order;
    /** @type {Property<Headers>} */
    this.headers = this.headers ?? {};
    this.#button.addEventListener("click", () => this.#onClick());
    this.#dialog.element.addEventListener("close", () => this.#onDialogClosed());
  }

  connectedCallback() {
    followLanguageOf(this);
    const href = new URL("controls.css", import.meta.url).href;
    const styles = h("link", { rel: "stylesheet", href });
    fill(this.#root, styles, this.#button, this.#note, this.#dialog.element);
    this.#showLabel();
    // Frameworks set properties just after they attach an element, so wait for that.
    setTimeout(() => this.refresh());
  }

  /**
   * @param {string} _name
   * @param {string | null} before
   */
  attributeChangedCallback(_name, before) {
    if (before !== null && this.isConnected) this.refresh();
  }

  /** Load the account's fields again, and resume a task from before the page was reloaded. */
  async refresh() {
    const taskId = sessionStorage.getItem(this.#storageKey);
    try {
      await this.#loadFields();
      if (taskId) await this.#resume(taskId);
    } catch (error) {
      this.#showError(error);
    }
  }

  get #scene() {
    return this.getAttribute("scene") ?? "";
  }

  get #storageKey() {
    return `exportgate.task ${location.pathname} ${this.#scene}`;
  }

  /** The button is disabled if the account has no field. */
  async #loadFields() {
    const granted = await this.#api.get("export-fields", { scene: this.#scene });
    const hasNone = granted.fields.length === 0;
    this.#button.disabled = hasNone;
    fill(this.#note, hasNone && text("console.button.no_fields"));
    return granted;
  }

  /** @param {string} taskId */
  async #resume(taskId) {
    // The task may be gone, or be of an account that was logged in earlier.
    const task = await this.#api.get(`export-tasks/${taskId}`).catch(() => null);
    if (task && task.status !== "expired") this.#dialog.follow(task);
  }

  #onClick() {
    if (this.#task) {
      this.#dialog.open();
    } else {
      this.#begin().catch((error) => this.#showError(error));
    }
  }

  /** Forget a task that ended without a file, now that the person has seen why. */
  #onDialogClosed() {
    const task = this.#task;
    if (task && !isUnfinished(task) && task.status !== "completed") this.#track(null);
  }

  async #begin() {
    const granted = await this.#loadFields();
    // No filters means all rows. A page that forgot its filters must not get that by default.
    if (this.filters === undefined) throw new Error(text("console.button.filters_not_set"));
    if (granted.fields.length === 0) return;
    const query = { filters: await read(this.filters), order: await read(this.order) };
    const formats = await this.#api.get("export-formats", { scene: this.#scene });
    this.#dialog.start({ scene: this.#scene, query, granted, formats: formats.items });
    this.#track(null);
  }

  /** @param {Task | null} task */
  #track(task) {
    const before = this.#task;
    this.#task = task;
    this.#showLabel();
    if (!task) {
      sessionStorage.removeItem(this.#storageKey);
      return;
    }
    sessionStorage.setItem(this.#storageKey, task.id);
    if (task.id !== before?.id || task.status !== before.status) {
      this.dispatchEvent(new CustomEvent("export-task", { detail: task, bubbles: true }));
    }
  }

  #showLabel() {
    const task = this.#task;
    if (!task) {
      fill(this.#button, h("slot", {}, text("console.export")));
    } else if (task.status === "processing") {
      fill(this.#button, `${statusName(task.status)} ${task.progress}%`);
    } else {
      fill(this.#button, statusName(task.status));
    }
  }

  /** @param {unknown} error */
  #showError(error) {
    fill(this.#note, error instanceof Error && error.message);
  }
}

if (!customElements.get("export-button")) customElements.define("export-button", ExportButton);
