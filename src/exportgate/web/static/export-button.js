/** <export-button scene="order">, for a host's own pages. See docs/console.md. */

import { ExportDialog, hasFileWaiting } from "./flow/dialog.js";
import { readFilters } from "./flow/page-filters.js";
import { filterSummary } from "./flow/summary.js";
import { Api, isUnfinished, Problem } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { followLanguageOf, statusName, text } from "./lib/words.js";

/** @import { Headers } from "./lib/api.js" */
/** @import { Fields, Task } from "./lib/types.js" */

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
async function read(property) {
  if (typeof property !== "function") return property;
  return /** @type {() => Value | Promise<Value>} */ (property)();
}

/**
 * Whether the task's file has been taken, or has expired.
 * @param {Task} task
 */
const isSpent = (task) => task.downloaded || (task.status === "expired" && task.sha256 !== null);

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
  #note = h("span", { id: "note", class: "small", role: "status" });
  #dialog = new ExportDialog(this.#api, {
    onTask: (task) => this.#track(task),
    startAnother: () => this.#begin(),
  });
  /** @type {Task | null} */
  #task = null;
  /** It goes up at each click and change of scene. A slow answer to an earlier one is dropped. */
  #turn = 0;

  constructor() {
    super();
    // A page may set these before this module has loaded. Class fields would overwrite them.
    /** @type {Property<unknown>} */
    this.filters = this.filters;
    /** @type {Property<string[]> | undefined} */
    this.filterWords = this.filterWords;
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
   * @param {string | null} after
   */
  attributeChangedCallback(_name, before, after) {
    if (before === after) return;
    // The other scene's task stays in the storage, and is resumed if that scene comes back.
    this.#turn += 1;
    this.#task = null;
    this.#dialog.reset();
    this.#showLabel();
    if (before !== null && this.isConnected) this.refresh();
  }

  /** Load the account's fields again, and resume a task from before the page was reloaded. */
  async refresh() {
    const turn = this.#turn;
    try {
      const granted = await this.#api.get("export-fields", { scene: this.#scene });
      if (turn !== this.#turn) return;
      this.#showFields(granted);
      const taskId = sessionStorage.getItem(this.#storageKey);
      if (!taskId) return;
      const task = await this.#taskToShow(taskId);
      if (turn !== this.#turn) return;
      if (task) {
        this.#dialog.follow(task);
      } else {
        this.#dialog.reset();
        this.#track(null);
      }
    } catch (error) {
      if (turn === this.#turn) this.#showError(error);
    }
  }

  /** Open the dialog for a new export, whatever task the button shows. */
  async start() {
    await this.#begin().catch((error) => this.#showError(error));
  }

  /** Let go of the task that the button shows, as when the list now shows other rows. */
  forget() {
    if (!this.#task) return;
    this.#turn += 1;
    this.#dialog.reset();
    this.#track(null);
  }

  get #scene() {
    return this.getAttribute("scene") ?? "";
  }

  get #storageKey() {
    return `exportgate.task ${location.pathname} ${this.#scene}`;
  }

  /**
   * The button is disabled if the account has no field.
   * @param {Fields} granted
   */
  #showFields(granted) {
    const hasNone = granted.fields.length === 0;
    this.#button.disabled = hasNone;
    fill(this.#note, hasNone && text("console.button.no_fields"));
  }

  /**
   * Null if the task is spent or gone, or is of an account that was logged in earlier.
   * @param {string} taskId
   */
  async #taskToShow(taskId) {
    try {
      const task = await this.#api.get(`export-tasks/${taskId}`);
      return isSpent(task) ? null : task;
    } catch (error) {
      if (error instanceof Problem && error.status === 404) return null;
      throw error;
    }
  }

  async #onClick() {
    if (!this.#task) return this.start();
    this.#turn += 1;
    const turn = this.#turn;
    try {
      const task = await this.#taskToShow(this.#task.id);
      if (turn !== this.#turn) return;
      if (!task) {
        this.#dialog.reset();
        this.#track(null);
        return await this.#begin();
      }
      fill(this.#note);
      this.#dialog.open();
      this.#dialog.follow(task, { autoSave: isUnfinished(task) });
    } catch (error) {
      this.#showError(error);
    }
  }

  /** Forget a task that ended without a file, now that the person has seen why. */
  #onDialogClosed() {
    const task = this.#task;
    if (this.#dialog.element.open) return; // The event comes late, and it has opened again.
    if (task && !isUnfinished(task) && !hasFileWaiting(task)) this.#track(null);
  }

  async #begin() {
    this.#turn += 1;
    const turn = this.#turn;
    const scene = this.#scene;
    const filters = readFilters(await read(this.filters));
    const query = { filters, order: await read(this.order) };
    const words = await read(this.filterWords);
    const granted = await this.#api.get("export-fields", { scene });
    const [formats, scenes] = await Promise.all([
      this.#api.get("export-formats", { scene }),
      this.#api.get("export-scenes"),
    ]);
    if (turn !== this.#turn) return;
    this.#showFields(granted);
    if (granted.fields.length === 0) return this.#dialog.reset();
    const declared = scenes.items.find((one) => one.scene === scene);
    const above = filterSummary(filters, declared, { api: this.#api, words });
    this.#dialog.start({ scene, query, granted, formats: formats.items, above });
    this.#track(null);
  }

  /** @param {Task | null} task */
  #track(task) {
    const before = this.#task;
    this.#task = task && !isSpent(task) ? task : null;
    this.#showLabel();
    if (this.#task) {
      sessionStorage.setItem(this.#storageKey, this.#task.id);
    } else {
      sessionStorage.removeItem(this.#storageKey);
    }
    if (task && (task.id !== before?.id || task.status !== before.status)) {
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
    fill(this.#note, error instanceof Error ? error.message : String(error));
  }
}

if (!customElements.get("export-button")) customElements.define("export-button", ExportButton);
