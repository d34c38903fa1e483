/** Puts <export-button> on a changelist of Django's admin. Its own address names the scene. */

import { ExportButton } from "./export-button.js";
import { h } from "./lib/dom.js";

/** The page's filters, search and order. With ticked rows, only those. */
function filters() {
  const isAllSelected = document.querySelector("input.select-across[value='1']") !== null;
  const ticked = [...document.querySelectorAll("input.action-select:checked")];
  const ids = ticked.map((box) => box.getAttribute("value"));
  return {
    changelist: location.search || undefined,
    ids: ids.length > 0 && !isAllSelected ? ids : undefined,
  };
}

const button = new ExportButton();
button.setAttribute("scene", new URL(import.meta.url).searchParams.get("scene") ?? "");
button.filters = filters;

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
  event.preventDefault();
  // With no row ticked, the button would export the whole list.
  if (form.querySelector("input.action-select:checked")) {
    button.shadowRoot?.querySelector("button")?.click();
  }
});
