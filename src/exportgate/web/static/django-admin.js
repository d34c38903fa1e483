/** Puts <export-button> on a changelist of Django's admin. Its own address names the scene. */

import { ExportButton } from "./export-button.js";
import { changelistFilters, changelistWords } from "./flow/changelist.js";
import { h } from "./lib/dom.js";

const button = new ExportButton();
button.setAttribute("scene", new URL(import.meta.url).searchParams.get("scene") ?? "");
button.filters = changelistFilters;
button.filterWords = changelistWords;

const tools = document.querySelector("ul.object-tools");
if (tools) {
  tools.prepend(h("li", {}, button));
} else {
  document.querySelector("#changelist, #changelist-form")?.before(button);
}

const form = document.querySelector("#changelist-form");
form?.addEventListener("submit", (event) => {
  const submitter = /** @type {SubmitEvent} */ (event).submitter;
  const action = submitter?.closest(".actions")?.querySelector("select");
  if (action?.value !== "export_ticked_rows") return;
  // With no row ticked, the form goes to Django, which says that rows must be selected.
  if (!form.querySelector("input.action-select:checked")) return;
  event.preventDefault();
  button.start();
});
