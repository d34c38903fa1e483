/** One request that awaits a decision, with the controls to make it. */

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt, button, field } from "../lib/parts.js";
import { text } from "../lib/words.js";

/** @import { Child } from "../lib/dom.js" */

/** @typedef {"approve" | "reject"} Verdict */

/**
 * @typedef {object} Request Anything that an approver decides.
 * @property {string} key It differs from that of every other request, of any kind.
 * @property {unknown} source What is decided. When it differs, the request has changed.
 * @property {string} title
 * @property {string} timing
 * @property {() => Child[]} details
 * @property {(verdict: Verdict, comment: string) => Promise<string>} decide Gives the outcome.
 */

/** After these refusals, there is nothing left to decide. */
const GONE = ["wrong_status", "task_not_found", "schedule_not_found", "not_your_step"];

export class DecisionCard {
  #title = h("h2");
  #timing = h("span", { class: "muted" });
  #details = h("div", { class: "stack" });
  #comment = h("input", { maxlength: 1000 });
  #outlet = h("div");
  /** Its height is fixed, so what it says moves nothing. */
  #state = h("div", { class: "state small", "aria-live": "polite" });
  #controls = h("div", { class: "stack" });
  #buttons;
  #request;
  #onDecided;
  /** @type {"open" | "changed" | "gone" | "decided"} */
  #phase = "open";

  /**
   * @param {Request} request
   * @param {() => void} onDecided
   */
  constructor(request, onDecided) {
    this.#request = request;
    this.#onDecided = onDecided;
    this.#buttons = [
      button(text("console.approvals.reject"), this.#onClick("reject")),
      button(text("console.approvals.approve"), this.#onClick("approve"), { class: "primary" }),
    ];
    const comment = field(text("console.approvals.comment"), this.#comment);
    const lastRow = h("div", { class: "decision" }, this.#state, this.#buttons);
    fill(this.#controls, comment, this.#outlet, lastRow);
    const header = h("header", {}, this.#title, this.#timing);
    const card = h("article", { class: "card" }, header, this.#details, this.#controls);
    this.element = h("div", { tabindex: -1 }, card);
    this.#show(request);
  }

  /** Whether it is over, and holds nothing that the approver is still reading or writing. */
  get canBeRemoved() {
    if (this.#hasFocus) return false;
    return this.#phase === "decided" || (this.#phase === "gone" && !this.#comment.value);
  }

  get #hasFocus() {
    return this.element.contains(document.activeElement);
  }

  /**
   * If the card may not move, a change disables its buttons until the approver asks to see it.
   * @param {Request} latest
   * @param {{mayMove: boolean}} options
   */
  update(latest, { mayMove }) {
    if (this.#phase === "decided") return;
    fill(this.#timing, latest.timing);
    const isSame = JSON.stringify(latest.source) === JSON.stringify(this.#request.source);
    if (isSame) {
      this.#enter("open");
    } else if (mayMove && !this.#hasFocus) {
      this.#show(latest);
    } else {
      this.#offer(latest);
    }
  }

  markGone() {
    if (this.#phase === "decided" || this.#phase === "gone") return;
    this.#enter("gone", text("console.approvals.gone"));
  }

  /** @param {Request} latest */
  #offer(latest) {
    const show = () => {
      this.#show(latest);
      this.element.focus();
    };
    const hadFocus = this.#state.contains(document.activeElement);
    const offer = button(text("console.approvals.changed"), show);
    this.#enter("changed", offer);
    if (hadFocus) offer.focus({ preventScroll: true });
  }

  /** @param {Request} request */
  #show(request) {
    this.#request = request;
    fill(this.#title, request.title);
    fill(this.#timing, request.timing);
    fill(this.#details, request.details());
    this.#enter("open");
  }

  /**
   * @param {"open" | "changed" | "gone"} phase
   * @param {Child} [explanation]
   */
  #enter(phase, explanation) {
    this.#phase = phase;
    fill(this.#state, explanation);
    for (const one of this.#buttons) one.disabled = phase !== "open";
  }

  /** @param {Verdict} verdict */
  #onClick(verdict) {
    const decide = attempt(this.#outlet, () => this.#decide(verdict));
    /** @param {Event} event */
    return (event) => {
      // The first click of a double click may have put this card where another was.
      const isSecondClick = event instanceof MouseEvent && event.detail > 1;
      if (!isSecondClick) decide(event);
    };
  }

  /** @param {Verdict} verdict */
  async #decide(verdict) {
    try {
      const outcome = await this.#request.decide(verdict, this.#comment.value);
      this.#end(this.#controls, h("p", { class: "notice good", role: "status" }, outcome));
    } catch (error) {
      if (!(error instanceof Problem && GONE.includes(error.body.code ?? ""))) throw error;
      const notice = h(
        "div",
        { class: "notice warn", role: "alert" },
        h("strong", {}, this.#request.title),
        h("p", {}, error.message),
      );
      this.#end(this.element, notice);
    }
  }

  /**
   * @param {HTMLElement} box
   * @param {HTMLElement} notice
   */
  #end(box, notice) {
    this.#phase = "decided";
    fill(box, notice);
    notice.tabIndex = -1;
    notice.focus();
    this.#onDecided();
  }
}
