/** One export from its choices to its file, in a dialog. Only a person's click ever sends a request. */

import { isUnfinished, Problem, pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt, badge, failure } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { choicesForm } from "./choices.js";
import { stepUpForm } from "./step-up.js";
import { standing } from "./task.js";

/** @typedef {import("../lib/api.js").Task} Task */

export class ExportDialog {
  #body = h("div", { class: "stack" });
  #turn = 0;

  /**
   * @param {import("../lib/api.js").Api} api
   * @param {(task: Task | null) => void} changed Null once it is dealt with.
   * @param {() => Promise<void>} [another] Begins another export, while this one waits for its approval.
   */
  constructor(api, changed, another) {
    this.another = another;
    this.api = api;
    this.changed = changed;
    const close = h(
      "button",
      { type: "button", class: "quiet", click: () => this.element.close() },
      text("console.dialog.close"),
    );
    const title = text("console.export");
    this.element = h(
      "dialog",
      { "aria-label": title },
      h("header", {}, h("h2", {}, title), close),
      this.#body,
    );
  }

  /** @param {string} scene @param {object} query @param {import("../lib/api.js").Offer} offer @param {{name: string, label: string}[]} formats */
  start(scene, query, offer, formats) {
    this.#turn += 1;
    this.#show(
      choicesForm(offer, formats, (choices) =>
        this.#request("export-tasks", { scene, query, ...choices }),
      ),
    );
  }

  /** @param {Task} task */
  rerun(task) {
    return this.#request(`export-tasks/${task.id}/rerun`);
  }

  open() {
    if (!this.element.open) this.element.showModal();
  }

  /** @param {HTMLElement} content */
  #show(content) {
    fill(this.#body, content);
    this.open();
    const first = content.querySelector("[autofocus]") ?? content.querySelector("textarea, input");
    /** @type {HTMLElement | null} */ (first)?.focus();
  }

  /** @param {string} path @param {object} [body] */
  async #request(path, body) {
    /** @param {string} reason @param {string} [proof] */
    const send = async (reason, proof) => {
      try {
        const task = await this.api.post(
          path,
          body && { ...body, reason },
          proof ? { "X-Export-Step-Up": proof } : {},
        );
        this.open();
        this.follow(task, true);
        return null;
      } catch (error) {
        if (error instanceof Problem && error.body.code === "step_up_required") return error.body;
        throw error;
      }
    };
    const challenge = await send("");
    if (challenge) this.#show(stepUpForm(this.api, challenge, send, Boolean(body)));
  }

  /**
   * Show the task until it ends. If the person is still watching what they just asked for, its file is saved.
   * @param {Task} task @param {boolean} justAsked
   */
  async follow(task, justAsked) {
    const turn = ++this.#turn;
    const [state, outlet, actions] = [
      h("div", { class: "stack", role: "status" }),
      h("div"),
      h("div", { class: "actions" }),
    ];
    fill(this.#body, state, outlet, actions);
    let [wait, shown] = [40, ""];
    const download = async () => {
      await this.api.download(task);
      fill(
        outlet,
        h("p", { class: "notice good", role: "status" }, text("console.download_started")),
      );
      this.changed(null);
    };
    const cancel = attempt(outlet, async () =>
      this.follow(await this.api.post(`export-tasks/${task.id}/cancel`), false),
    );
    while (turn === this.#turn && this.element.isConnected) {
      fill(
        state,
        h("p", { class: "row" }, badge(task.status), h("strong", {}, task.file_name)),
        standing(task),
      );
      this.changed(task);
      const phase = task.status === "processing" ? "pending" : task.status; // These two have the same buttons.
      if (shown !== phase) {
        shown = phase;
        const save = h(
          "button",
          { type: "button", class: "primary", click: attempt(outlet, download) },
          text("console.download"),
        );
        const stop = h("button", { type: "button", click: cancel }, text("console.dialog.cancel"));
        const another =
          shown === "awaiting_approval" &&
          this.another &&
          h(
            "button",
            { type: "button", click: attempt(outlet, this.another) },
            text("console.dialog.start_another"),
          );
        fill(actions, another, isUnfinished(task) ? stop : task.status === "completed" && save);
        if (this.element.open)
          (save.isConnected ? save : this.element.querySelector("button"))?.focus();
      }
      if (!isUnfinished(task)) {
        if (task.status === "completed" && justAsked && this.element.open)
          await download().catch((error) => fill(outlet, failure(error)));
        return;
      }
      wait = task.status === "awaiting_approval" ? 1500 : Math.min(wait * 1.4, 700);
      await pause(wait);
      if (turn !== this.#turn || !this.element.isConnected) return;
      try {
        task = await this.api.get(`export-tasks/${task.id}`);
        fill(outlet);
      } catch (error) {
        fill(outlet, failure(error));
        if (error instanceof Problem && [401, 404].includes(error.status))
          return this.changed(null);
        await pause(2000);
      }
    }
  }
}
