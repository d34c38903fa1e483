/** The dialog that takes one export from its choices to its file. Only a click requests one. */

import { isUnfinished, Problem, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { actions, attempt, badge, button, failure } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { choicesForm } from "./choices.js";
import { sendGuarded } from "./request.js";
import { stepUpForm } from "./step-up.js";
import { taskDetails } from "./task.js";

/** @import { Api, Headers } from "../lib/api.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { ExportBody, ExportQuery, Fields, Format, Task } from "../lib/types.js" */

/**
 * @typedef {object} TaskPanel
 * @property {HTMLElement} state
 * @property {HTMLElement} pollOutlet It is apart, so that a poll does not wipe a click's message.
 * @property {HTMLElement} outlet
 * @property {HTMLElement} buttons
 */

// Polling starts fast, because most exports are small, and then slows down.
const FIRST_POLL_MS = 40;
const POLL_GROWTH = 1.4;
const SLOWEST_POLL_MS = 700;
const APPROVAL_POLL_MS = 1500;
/** A file may expire, or be downloaded elsewhere. */
const READY_POLL_MS = 5000;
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
   *   Called at each poll. It gets null when the file was saved, or it or the task is gone.
   * @param {() => Promise<void>} [listeners.startAnother] Offered beside every task.
   */
  constructor(api, { onTask = () => {}, startAnother } = {}) {
    this.#api = api;
    this.#onTask = onTask;
    this.#startAnother = startAnother;
    /** @type {HTMLDialogElement} */
    this.element = h("dialog", {}, this.#header, this.#body);
  }

  /**
   * @param {object} setup
   * @param {string} setup.scene
   * @param {ExportQuery} setup.query
   * @param {Fields} setup.granted
   * @param {Format[]} setup.formats
   * @param {Child | Child[]} [setup.above] Shown first: the filters in words.
   */
  start({ scene, query, granted, formats, above }) {
    this.#generation += 1;
    /** @param {import("./choices.js").Choices} choices */
    const preview = (choices) => this.#api.post("export-previews", { scene, query, ...choices });
    /** @param {import("./choices.js").Choices} choices */
    const request = (choices) => this.#submit({ scene, query, ...choices });
    this.#showForm(choicesForm(granted, formats, request, { above, preview }));
  }

  /**
   * Request an export whose choices are made, such as a saved one.
   * @param {ExportBody} body
   */
  run(body) {
    this.#generation += 1;
    return this.#submit(body);
  }

  /** @param {ExportBody} body */
  #submit(body) {
    return this.#request({
      subject: body,
      post: (reason, headers) => this.#api.post("export-tasks", { ...body, reason }, headers),
      takesReason: true,
      firstReason: body.reason ?? "",
    });
  }

  /**
   * A rerun keeps the reason of the first request.
   * @param {Task} task
   */
  rerun(task) {
    this.#generation += 1;
    return this.#request({
      subject: task.id,
      post: (_, headers) => this.#api.post(`export-tasks/${task.id}/rerun`, undefined, headers),
      takesReason: false,
    });
  }

  /** Close, and stop following any task. */
  reset() {
    this.#generation += 1;
    this.element.close();
    fill(this.#body);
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
   * Show the task, and poll it for as long as it can change.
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
    let isSaveDue = autoSave;
    while (isCurrent()) {
      // The status is a live region. Screen readers would read it out again at each poll.
      const heading = h("p", { class: "row" }, badge(task.status), h("strong", {}, task.file_name));
      const state = h("div", { class: "stack" }, heading, taskDetails(task));
      if (!state.isEqualNode(panel.state.firstChild)) fill(panel.state, state);
      this.#onTask(task);
      // Buttons are replaced only when they differ. Otherwise each poll would move the focus.
      if (phaseOf(task) !== shownPhase) {
        shownPhase = phaseOf(task);
        this.#showButtons(task, panel);
      }
      if (task.status === "completed" && isSaveDue) {
        isSaveDue = false;
        if (this.element.open) {
          await this.#save(task, panel).catch((error) => fill(panel.outlet, failure(error)));
        }
      }
      if (!isUnfinished(task) && !hasFileWaiting(task)) return;
      delay = nextDelay(task, delay);
      await pause(delay);
      if (!isCurrent()) return;
      try {
        task = await this.#poll(task, panel);
      } catch (error) {
        // After an ended login the task is kept, so that it goes on once the person is back.
        if (isCurrent() && error instanceof Problem && error.status === 404) this.#onTask(null);
        return;
      }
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
    const state = h("div", { role: "status" });
    const pollOutlet = h("div");
    const outlet = h("div");
    const buttons = actions();
    fill(this.#body, state, pollOutlet, outlet, buttons);
    return { state, pollOutlet, outlet, buttons };
  }

  /**
   * Send the request. Then follow its task, or show the step-up form if the API asks for it.
   * @param {object} request
   * @param {unknown} request.subject It tells this request from any other.
   * @param {(reason: string, headers: Headers) => Promise<Task>} request.post
   * @param {boolean} request.takesReason
   * @param {string} [request.firstReason]
   */
  async #request({ subject, post, takesReason, firstReason = "" }) {
    const generation = this.#generation;
    /** @type {import("./step-up.js").Send} */
    const send = async (reason, proof) => {
      /** @param {Headers} headers */
      const postWith = (headers) => post(reason, headers);
      const answer = await sendGuarded(subject, proof, postWith);
      if (generation !== this.#generation) return null; // The dialog has turned to another export.
      if ("challenge" in answer) return answer.challenge;
      this.open();
      this.follow(answer.accepted, { autoSave: true });
      return null;
    };
    const challenge = await send(firstReason);
    if (!challenge) return;
    this.#showForm(stepUpForm({ api: this.#api, challenge, send, takesReason, firstReason }));
  }

  /**
   * The task's latest state. It throws only if asking again would not help.
   * @param {Task} task
   * @param {TaskPanel} panel
   */
  async #poll(task, { pollOutlet }) {
    try {
      const latest = await this.#api.get(`export-tasks/${task.id}`);
      fill(pollOutlet);
      return latest;
    } catch (error) {
      fill(pollOutlet, failure(error));
      if (error instanceof Problem && [401, 404].includes(error.status)) throw error;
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
    if (this.#startAnother) {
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
  async #save(task, panel) {
    const generation = this.#generation;
    const forget = () => {
      if (generation !== this.#generation) return;
      this.#generation += 1;
      this.#onTask(null);
    };
    try {
      await this.#api.download(task);
    } catch (error) {
      const isFileGone = error instanceof Problem && error.status === 410;
      if (isFileGone) {
        fill(panel.state, h("p", { class: "row" }, badge("expired"), task.file_name));
        this.#showButtons({ ...task, status: "expired" }, panel);
        forget();
      }
      throw error;
    }
    const message = text("console.download_started");
    fill(panel.outlet, h("p", { class: "notice good", role: "status" }, message));
    forget();
  }
}

/** @param {Task} task */
export const hasFileWaiting = (task) => task.status === "completed" && !task.downloaded;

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
  if (task.status === "completed") return READY_POLL_MS;
  return Math.min(lastDelay * POLL_GROWTH, SLOWEST_POLL_MS);
}
