/** Saved exports, on the Exports page. */

import { choicesForm } from "../flow/choices.js";
import { optionsInWords } from "../flow/options.js";
import { filterSummary } from "../flow/summary.js";
import { addressOf } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { actions, attempt, button, card, failure, field } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { FormDialog, fieldsAndFormats } from "./form-dialog.js";

/** @import { Shell } from "../console.js" */
/** @import { ExportDialog } from "../flow/dialog.js" */
/** @import { Choices } from "../flow/choices.js" */
/** @import { ExportBody, SavedExport, Scene } from "../lib/types.js" */

export class SavedExports {
  #list = h("div", { tabindex: -1 });
  #card = card(text("console.saved.title"), this.#list);
  #saveDialog = new FormDialog(text("console.saved.save_title"));
  elements = [this.#card, this.#saveDialog.element];
  #shell;
  #runDialog;

  /**
   * @param {Shell} shell
   * @param {ExportDialog} runDialog
   */
  constructor(shell, runDialog) {
    this.#shell = shell;
    this.#runDialog = runDialog;
    this.#card.hidden = true;
    // Also after a failure: an export whose answer was lost may have been saved.
    this.#saveDialog.element.addEventListener("close", () => this.refresh());
  }

  async refresh() {
    try {
      const { items } = await this.#shell.api.get("export-saved");
      const rows = items.map((saved) => this.#row(saved));
      fill(this.#list, rows.length > 0 && h("ul", { class: "list saved" }, rows));
    } catch (error) {
      const notice = failure(error, () => this.refresh());
      fill(this.#list, notice);
    }
    this.#card.hidden = !this.#list.hasChildNodes();
  }

  /**
   * Ask for a name, the format and the options, and save the export.
   * @param {Scene} scene
   * @param {Record<string, unknown>} filters
   */
  async askToSave(scene, filters) {
    const { api } = this.#shell;
    const { granted, formats } = await fieldsAndFormats(api, scene.scene);
    const name = h("input", { required: true, maxlength: 100, autocomplete: "off" });
    /** @param {Choices} choices */
    const save = async (choices) => {
      const request = { scene: scene.scene, query: { filters }, ...choices };
      await api.post("export-saved", { ...request, name: name.value });
      this.#saveDialog.element.close();
    };
    const above = [field(text("console.saved.name"), name), filterSummary(filters, scene, { api })];
    const submitLabel = text("console.saved.confirm");
    this.#saveDialog.show(choicesForm(granted, formats, save, { above, submitLabel }));
  }

  /** @param {SavedExport} saved */
  #row(saved) {
    const { api, me } = this.#shell;
    const { name, filters, order, format, options, reason } = saved;
    const scene = me.scenes[saved.scene];
    const outlet = h("div", { class: "whole" });
    // It goes to `POST /export-tasks`, which takes an idempotency key and a reason.
    const request = { ...options, scene: saved.scene, format, reason, query: { filters, order } };
    const run = attempt(outlet, () => this.#runDialog.run(/** @type {ExportBody} */ (request)));
    const remove = attempt(outlet, async () => {
      if (!confirm(text("console.saved.delete_question", { name }))) return;
      await api.send("DELETE", `export-saved/${saved.id}`);
      await this.refresh();
      this.#list.focus();
    });
    /** @param {string} label */
    const named = (label) => ({ "aria-label": `${label} ${name}` });
    const runLabel = text("console.saved.run");
    const scheduleLabel = text("console.saved.schedule");
    const deleteLabel = text("console.saved.delete");
    const href = addressOf("schedules/new", { saved: saved.id });
    const kind = [scene?.label ?? saved.scene, format.toUpperCase(), ...optionsInWords(options)];
    const about = h(
      "div",
      { class: "about" },
      h("strong", {}, name),
      h("p", { class: "muted" }, kind.join(" · ")),
      describeFilters(filters, scene, { api }),
    );
    const buttons = actions(
      button(runLabel, run, named(runLabel)),
      h("a", { class: "button", href, ...named(scheduleLabel) }, scheduleLabel),
      button(deleteLabel, remove, named(deleteLabel)),
    );
    return h("li", {}, about, buttons, outlet);
  }
}
