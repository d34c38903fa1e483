/** A dialog for the forms that save an export or ask for a schedule. */

import { fill, h } from "../lib/dom.js";
import { button } from "../lib/parts.js";
import { text } from "../lib/words.js";

/** @import { Api } from "../lib/api.js" */

export class FormDialog {
  #body = h("div", { class: "stack" });

  /** @param {string} title */
  constructor(title) {
    const close = () => this.element.close();
    const closeButton = button(text("console.dialog.close"), close, { class: "quiet" });
    const header = h("header", {}, h("h2", {}, title), closeButton);
    /** @type {HTMLDialogElement} */
    this.element = h("dialog", { "aria-label": title }, header, this.#body);
  }

  /** @param {HTMLElement} form */
  show(form) {
    fill(this.#body, form);
    if (!this.element.open) this.element.showModal();
    /** @type {HTMLElement | null} */
    const first = form.querySelector("input[required]") ?? form.querySelector("[autofocus]");
    first?.focus();
  }
}

/**
 * What `choicesForm` needs. It throws if the account has no field of the scene.
 * @param {Api} api
 * @param {string} scene
 */
export async function fieldsAndFormats(api, scene) {
  const granted = await api.get("export-fields", { scene });
  if (granted.fields.length === 0) throw new Error(text("console.button.no_fields"));
  const formats = await api.get("export-formats", { scene });
  return { granted, formats: formats.items };
}
