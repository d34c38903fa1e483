/** The landing page of an attachment link. */

import { Problem, save } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { button, failure, loading, pageCard } from "./lib/parts.js";
import { openSession } from "./lib/session.js";
import { text } from "./lib/words.js";

/** @import { Child } from "./lib/dom.js" */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const session = await openSession();
const ref = location.pathname.split("/").pop();

/**
 * @param {string} title
 * @param {...Child} content
 */
function show(title, ...content) {
  document.title = title;
  fill(main, pageCard(title, content));
}

function askToLogIn() {
  session.askToLogIn(main, download);
}

/** @param {unknown} error */
function showFailure(error) {
  const status = error instanceof Problem ? error.status : 0;
  if (status === 401) {
    askToLogIn();
  } else if (status === 404) {
    // The API answers 404 for an attachment that the account may not see.
    const switchAccount = button(text("console.attachment.other_account"), askToLogIn);
    show(text("console.attachment.no_access"), failure(error), switchAccount);
  } else if (status === 410) {
    show(text("console.attachment.missing"), failure(error));
  } else {
    show(text("console.attachment.store_down"), failure(error, download));
  }
}

async function download() {
  show(text("console.attachment.title"), loading());
  try {
    const file = await session.api.get(`attachments/${ref}/download-url`);
    const name = h("p", { class: "notice good", role: "status" }, file.file_name);
    const again = button(text("console.attachment.download_again"), download, { class: "primary" });
    show(text("console.download_started"), name, again);
    save(file.download_url);
  } catch (error) {
    showFailure(error);
  }
}

await download();
