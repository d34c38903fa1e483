/** One schedule, with its latest runs and what can be done with it. Only a click starts a run. */

import { ExportDialog } from "../flow/dialog.js";
import { isRefusal, sendOnce } from "../flow/request.js";
import { decisionLine } from "../flow/task.js";
import { addressOf } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { shortened } from "../lib/long-text.js";
import { actions, attempt, button, facts, outOfDate, paragraphs } from "../lib/parts.js";
import { keepFresh } from "../lib/polling.js";
import { nameOf, text, time } from "../lib/words.js";
import { fileFacts, runTime, termFacts } from "./schedule-facts.js";
import { taskRow } from "./task-row.js";

/** @import { Shell } from "../console.js" */
/** @import { Schedule } from "../lib/types.js" */

/** @param {Schedule} schedule */
const isLive = ({ status }) => ["awaiting_approval", "active", "paused"].includes(status);

const TOO_MANY_ROWS = ["over_ceiling", "over_cap", "too_many_rows"];

export class ScheduleCard {
  #status = h("span", { role: "status" });
  #notices = h("div", { class: "stack" });
  #facts = h("div");
  #runs = h("div");
  #buttons = actions();
  #outlet = h("div");
  #pollOutlet = h("div");
  /** @type {Map<Element, string>} */
  #shown = new Map();
  /** It goes up with each request, so that a late answer cannot replace a newer one. */
  #turn = 0;
  #shell;
  #schedule;
  #period;
  #dialog;

  /**
   * @param {Shell} shell
   * @param {Schedule} schedule
   * @param {string} [period] From a mail's link. The card then offers that period's file.
   */
  constructor(shell, schedule, period) {
    this.#shell = shell;
    this.#schedule = schedule;
    this.#period = period;
    this.#dialog = new ExportDialog(shell.api);
    const label = shell.me.scenes[schedule.scene]?.label ?? schedule.scene;
    const title = new Set([schedule.name, label]);
    const names = this.#isOwn ? { api: shell.api } : undefined;
    const contents = h(
      "details",
      {},
      h("summary", {}, text("console.schedules.contents")),
      facts(fileFacts(shell, schedule, names)),
    );
    const header = h("header", {}, h("h2", {}, [...title].join(" · ")), this.#status);
    const about = [this.#facts, contents, this.#runs];
    const controls = [this.#outlet, this.#buttons];
    this.element = h(
      "article",
      { class: "card schedule", tabindex: -1 },
      header,
      this.#pollOutlet,
      this.#notices,
      period ? [...controls, ...about] : [...about, ...controls],
      this.#dialog.element,
    );
    this.#show(schedule);
    const refreshNow = keepFresh(
      this.element,
      () => this.#refresh(),
      (error) => fill(this.#pollOutlet, outOfDate(error, refreshNow)),
    );
    this.#dialog.element.addEventListener("close", refreshNow);
    this.refreshNow = refreshNow;
  }

  get #isOwn() {
    return this.#schedule.requester.id === this.#shell.me.id;
  }

  async #refresh() {
    if (!isLive(this.#schedule)) return;
    this.#turn += 1;
    const turn = this.#turn;
    const latest = await this.#shell.api.get(`export-schedules/${this.#schedule.id}`);
    fill(this.#pollOutlet);
    if (turn === this.#turn) this.#show(latest);
  }

  /** @param {Schedule} schedule */
  #show(schedule) {
    this.#schedule = schedule;
    const { status, error, runs = [], next_runs, approval, can_cancel } = schedule;
    const name = nameOf("console.schedule_status", status);
    this.#update(this.#status, status, () => h("span", { class: `badge ${status}` }, name));
    this.#update(this.#notices, [status, error], () => notices(schedule, this.#isOwn));
    this.#update(this.#facts, [status, next_runs, approval], () => this.#mainFacts());
    this.#update(this.#runs, [status, runs.map((run) => run.id)], () => this.#latestRuns());
    this.#update(this.#buttons, [status, can_cancel], () => this.#currentButtons());
  }

  /**
   * A part is replaced only when what it shows has changed, so that it keeps the focus.
   * @param {Element} part
   * @param {unknown} source
   * @param {() => import("../lib/dom.js").Child | import("../lib/dom.js").Child[]} build
   */
  #update(part, source, build) {
    const key = JSON.stringify(source);
    if (this.#shown.get(part) === key) return;
    this.#shown.set(part, key);
    fill(part, build());
  }

  #mainFacts() {
    const schedule = this.#schedule;
    const [when, ...terms] = termFacts(schedule);
    const next = schedule.next_runs.map((one) => runTime(this.#shell, schedule, one));
    let nextLabel = text("console.schedules.next_runs");
    if (schedule.status === "awaiting_approval") nextLabel = text("console.schedules.if_approved");
    const decisions = decisionLines(schedule).map((line) => h("div", {}, shortened(line)));
    return facts([
      [text("console.schedules.owner"), !this.#isOwn && schedule.requester.name],
      when,
      [nextLabel, next.length > 0 && paragraphs(next)],
      ...terms,
      [text("console.schedules.reason"), schedule.reason],
      [text("console.schedules.decisions"), decisions.length > 0 && decisions],
    ]);
  }

  #latestRuns() {
    const { runs = [] } = this.#schedule;
    const rows = runs.map((run) => taskRow(this.#shell, run));
    if (rows.length === 0) return null;
    return [h("h3", {}, text("console.schedules.runs")), h("ul", { class: "list" }, rows)];
  }

  #currentButtons() {
    const schedule = this.#schedule;
    const { id, status, can_cancel } = schedule;
    const buttons = [];
    if (this.#isOwn && status === "active") {
      const run = this.#onClick(() => this.#run());
      buttons.push(button(this.#runLabel(), run, { class: this.#period && "primary" }));
      if (this.#period) return buttons;
    }
    if (this.#isOwn && status === "paused") {
      const resume = this.#onClick(() => this.#change("resume"));
      buttons.push(button(text("console.schedules.resume"), resume));
      if (TOO_MANY_ROWS.includes(schedule.error?.code ?? "")) {
        const skip = this.#onClick(() => this.#change("resume", { skip: true }));
        buttons.push(button(text("console.schedules.skip_and_resume"), skip));
      }
    }
    if (this.#isOwn && (status === "paused" || !isLive(schedule))) {
      const href = addressOf("schedules/new", { again: id });
      buttons.push(h("a", { class: "button", href }, text("console.schedules.ask_again")));
    }
    if (can_cancel && isLive(schedule)) {
      const cancel = this.#onClick(() => this.#cancel());
      buttons.push(button(text("console.schedules.cancel"), cancel));
    }
    return buttons;
  }

  #runLabel() {
    if (!this.#period) return text("console.schedules.run_now");
    const period = time(this.#period);
    if (this.#schedule.destination) return text("console.schedules.send_period", { period });
    return text("console.schedules.make_period", { period });
  }

  /**
   * The card is read again even after a failure: a refusal may have paused the schedule, and a
   * run whose answer was lost may have started.
   * @param {() => Promise<void>} action
   */
  #onClick(action) {
    return attempt(this.#outlet, async () => {
      const before = this.#schedule.status;
      try {
        await action().finally(this.refreshNow);
      } catch (error) {
        // If this has paused it, the card's own notice says why.
        if (before === "paused" || this.#schedule.status !== "paused") throw error;
      }
    });
  }

  async #run() {
    const path = /** @type {const} */ (`export-schedules/${this.#schedule.id}/run`);
    const period = this.#period;
    /** @param {boolean} again */
    const send = (again) =>
      sendOnce([path, period], (headers) => this.#shell.api.post(path, { period, again }, headers));
    const task = await send(false).catch((error) => {
      if (!isRefusal(error, "period_has_run")) throw error;
      return confirm(text("console.schedules.again_question")) ? send(true) : null;
    });
    if (!task || task.delivery || !this.element.isConnected) return;
    this.#dialog.open();
    this.#dialog.follow(task, { autoSave: true });
  }

  async #cancel() {
    const { name } = this.#schedule;
    if (confirm(text("console.schedules.cancel_question", { name }))) await this.#change("cancel");
  }

  /**
   * @param {"cancel" | "resume"} action
   * @param {{skip: boolean}} [body]
   */
  async #change(action, body) {
    const path = /** @type {const} */ (`export-schedules/${this.#schedule.id}/${action}`);
    const changed = await this.#shell.api.post(path, body);
    this.#turn += 1;
    this.#show(changed);
    this.element.focus({ preventScroll: true });
  }
}

/** @param {Schedule} schedule */
function decisionLines({ approval, rejection, status }) {
  const lines = approval.given.map((given) => decisionLine(given, "approved"));
  if (rejection) lines.push(decisionLine(rejection, "rejected"));
  if (status === "awaiting_approval" && approval.given.length > 0) {
    lines.push(text("console.task.awaits_second"));
  }
  return lines;
}

/**
 * @param {Schedule} schedule
 * @param {boolean} isOwn
 */
function notices(schedule, isOwn) {
  const { error, status, destination, owner_gets_messages } = schedule;
  const shown = [];
  if (error) {
    let title = "";
    if (status === "paused") title = text("console.schedules.paused");
    if (status === "active") title = text("console.schedules.late");
    const heading = title && h("strong", {}, title);
    shown.push(h("div", { class: "notice warn" }, heading, h("p", {}, error.detail)));
  }
  if (isOwn && isLive(schedule) && !destination && !owner_gets_messages) {
    shown.push(h("p", { class: "notice warn" }, text("console.schedules.no_link")));
  }
  return shown;
}
