/** The dialog that takes one export from its choices to its file. Only a click requests one. */

import { isUnfinished, Problem, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { actions, attempt, badge, button, failure } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { choicesForm } from "./choices.js";
import { stepUpForm } from "./step-up.js";
import { taskDetails } from "./task.js";

/** @import { Api, Headers } from "../lib/api.js" */
/** @import { Challenge, ExportQuery, Fields, Format, Task } from "../lib/types.js" */

/** @typedef {{state: HTMLElement, outlet: HTMLElement, buttons: HTMLElement}} TaskPanel */

// Polling starts fast, because most exports are small, and then slows down.
const FIRST_POLL_MS = 40;
const POLL_GROWTH = 1.4;
const SLOWEST_POLL_MS = 700;
const APPROVAL_POLL_MS = 1500;
const RETRY_MS = 2000;

export class ExportDialog {
  #header = h("header");
  #body = h("div", { class: "stack" });
  /** It goes up when the dialog turns to another export, which stops the earlier polling. */
  #generation = 0;
  #api;
  #onTask;
  #startAnother;

  /**
   * @param {Api} api
   * @param {object} listeners
   * @param {(task: Task | null) => void} [listeners.onTask]
   *   Called at each poll. It gets null when the file was saved or the task is gone.
   * @param {() => Promise<void>} [listeners.startAnother] Offered while a task awaits approval.
   */
  constructor(api, { onTask = () => {}, startAnother } = {}) {
    this.#api = api;
    this.#onTask = onTask;
    this.#startAnother = startAnother;
    /** @type {HTMLDialogElement} */
    this.element = h("dialog", {}, this.#header, this.#body);
  }

  /** @param {{scene: string, query: ExportQuery, granted: Fields, formats: Format[]}} setup */
  start({ scene, query, granted, formats }) {
    this.#generation += 1;
    const form = choicesForm(granted, formats, (choices) => {
      const body = { scene, query, ...choices };
      return this.#request({
        post: (reason, headers) => this.#api.post("export-tasks", { ...body, reason }, headers),
        takesReason: true,
      });
    });
    this.#showForm(form);
  }

  /**
   * A rerun keeps the reason of the first request.
   * @param {Task} task
   */
  rerun(task) {
    return this.#request({
      post: (_, headers) => this.#api.post(`export-tasks/${task.id}/rerun`, undefined, headers),
      takesReason: false,
    });
  }

  open() {
    if (this.element.open) return;
    // Not in the constructor: a button's language is known only once it is in the page.
    const title = text("console.export");
    const close = () => this.element.close();
    const closeButton = button(text("console.dialog.close"), close, { class: "quiet" });
    fill(this.#header, h("h2", {}, title), closeButton);
    this.element.setAttribute("aria-label", title);
    this.element.showModal();
  }

  /**
   * Show the task, and poll it until it ends.
   * @param {Task} task
   * @param {{autoSave?: boolean}} options Whether to save the file, if the dialog is still open.
   */
  async follow(task, { autoSave = false } = {}) {
    this.#generation += 1;
    const generation = this.#generation;
    const isCurrent = () => generation === this.#generation && this.element.isConnected;
    const panel = this.#showPanel();
    let delay = FIRST_POLL_MS;
    let shownPhase = "";
    while (isCurrent()) {
      const heading = h("p", { class: "row" }, badge(task.status), h("strong", {}, task.file_name));
      fill(panel.state, heading, taskDetails(task));
      this.#onTask(task);
      // Buttons are replaced only when they differ. Otherwise each poll would move the focus.
      if (phaseOf(task) !== shownPhase) {
        shownPhase = phaseOf(task);
        this.#showButtons(task, panel);
      }
      if (!isUnfinished(task)) {
        if (task.status === "completed" && autoSave && this.element.open) {
          await this.#save(task, panel).catch((error) => fill(panel.outlet, failure(error)));
        }
        return;
      }
      delay = nextDelay(task, delay);
      await pause(delay);
      if (!isCurrent()) return;
      const latest = await this.#poll(task, panel);
      if (!latest) return this.#onTask(null);
      task = latest;
    }
  }

  /** @param {HTMLElement} form */
  #showForm(form) {
    fill(this.#body, form);
    this.open();
    /** @type {HTMLElement | null} */
    const first = form.querySelector("[autofocus]") ?? form.querySelector("textarea, input");
    first?.focus();
  }

  /** @returns {TaskPanel} */
  #showPanel() {
    const state = h("div", { class: "stack", role: "status" });
    const outlet = h("div");
    const buttons = actions();
    fill(this.#body, state, outlet, buttons);
    return { state, outlet, buttons };
  }

  /**
   * Send the request. Then follow its task, or show the step-up form if the API asks for it.
   * @param {object} request
   * @param {(reason: string, headers: Headers) => Promise<Task>} request.post
   * @param {boolean} request.takesReason
   */
  async #request({ post, takesReason }) {
    /** @type {import("./step-up.js").Send} */
    const send = async (reason, proof) => {
      try {
        const task = await post(reason, proof ? { "X-Export-Step-Up": proof } : {});
        this.open();
        this.follow(task, { autoSave: true });
        return null;
      } catch (error) {
        const needsStepUp = error instanceof Problem && error.body.code === "step_up_required";
        if (!needsStepUp) throw error;
        return /** @type {Challenge} */ (error.body);
      }
    };
    const challenge = await send("");
    if (challenge) this.#showForm(stepUpForm({ api: this.#api, challenge, send, takesReason }));
  }

  /**
   * The task's latest state, or null if it is gone. After any other error, polling goes on.
   * @param {Task} task
   * @param {TaskPanel} panel
   */
  async #poll(task, { outlet }) {
    try {
      const latest = await this.#api.get(`export-tasks/${task.id}`);
      fill(outlet);
      return latest;
    } catch (error) {
      fill(outlet, failure(error));
      if (error instanceof Problem && [401, 404].includes(error.status)) return null;
      await pause(RETRY_MS);
      return task;
    }
  }

  /**
   * @param {Task} task
   * @param {TaskPanel} panel
   */
  #showButtons(task, panel) {
    const { outlet, buttons } = panel;
    let focused = this.element.querySelector("button");
    fill(buttons);
    if (task.status === "awaiting_approval" && this.#startAnother) {
      const startAnother = attempt(outlet, this.#startAnother);
      buttons.append(button(text("console.dialog.start_another"), startAnother));
    }
    if (isUnfinished(task)) {
      const cancel = attempt(outlet, () => this.#cancel(task));
      buttons.append(button(text("console.dialog.cancel"), cancel));
    }
    if (task.status === "completed") {
      const save = attempt(outlet, () => this.#save(task, panel));
      focused = button(text("console.download"), save, { class: "primary" });
      buttons.append(focused);
    }
    if (this.element.open) focused?.focus();
  }

  /** @param {Task} task */
  async #cancel(task) {
    const cancelled = await this.#api.post(`export-tasks/${task.id}/cancel`);
    await this.follow(cancelled);
  }

  /**
   * @param {Task} task
   * @param {TaskPanel} panel
   */
  async #save(task, { outlet }) {
    await this.#api.download(task);
    const message = text("console.download_started");
    fill(outlet, h("p", { class: "notice good", role: "status" }, message));
    this.#onTask(null);
  }
}

/**
 * Tasks in the same phase have the same buttons.
 * @param {Task} task
 */
const phaseOf = (task) => (task.status === "processing" ? "pending" : task.status);

/**
 * @param {Task} task
 * @param {number} lastDelay
 */
function nextDelay(task, lastDelay) {
  if (task.status === "awaiting_approval") return APPROVAL_POLL_MS;
  return Math.min(lastDelay * POLL_GROWTH, SLOWEST_POLL_MS);
}
