/** The landing page of an attachment link. */

import { Problem, save } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { failure, loading } from "./lib/parts.js";
import { openSession } from "./lib/session.js";
import { text } from "./lib/words.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const session = await openSession();
const path = `attachments/${location.pathname.split("/").pop()}/download-url`;

/** @param {string} title @param {...import("./lib/dom.js").Child} content */
function show(title, ...content) {
  document.title = title;
  fill(main, h("div", { class: "card alone" }, h("h1", {}, title), content));
}

/** @param {unknown} error */
function showFailure(error) {
  const status = error instanceof Problem ? error.status : 0;
  if (status === 401) return session.askToLogIn(main, open);
  if (status === 410) return show(text("console.attachment.missing"), failure(error));
  if (status !== 404) return show(text("console.attachment.store_down"), failure(error, open));
  const asAnother = h(
    "button",
    { type: "button", click: () => session.askToLogIn(main, open) },
    text("console.attachment.other_account"),
  );
  show(text("console.attachment.no_access"), failure(error), asAnother);
}

async function open() {
  show(text("console.attachment.title"), loading());
  try {
    const found = await session.api.get(path);
    const again = h(
      "button",
      { type: "button", class: "primary", click: open },
      text("console.attachment.download_again"),
    );
    show(
      text("console.download_started"),
      h("p", { class: "notice good", role: "status" }, found.file_name),
      again,
    );
    save(found.download_url);
  } catch (error) {
    showFailure(error);
  }
}

await open();
