/** The landing page of an attachment link. */

import { Problem, save } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { failure, loading } from "./lib/parts.js";
import { openSession } from "./lib/session.js";
import { t } from "./lib/words.js";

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
  if (status === 410) return show(t("The file is missing", "文件不存在"), failure(error));
  if (status !== 404)
    return show(t("The file store is not answering", "文件存储暂不可用"), failure(error, open));
  const asAnother = h(
    "button",
    { type: "button", click: () => session.askToLogIn(main, open) },
    t("Use another account", "换个账号登录"),
  );
  show(t("No access", "无权访问"), failure(error), asAnother);
}

async function open() {
  show(t("Attachment", "附件"), loading());
  try {
    const found = await session.api.get(path);
    const again = h(
      "button",
      { type: "button", class: "primary", click: open },
      t("Download again", "重新下载"),
    );
    show(
      t("Your download has started", "已开始下载"),
      h("p", { class: "notice good", role: "status" }, found.file_name),
      again,
    );
    save(found.download_url);
  } catch (error) {
    showFailure(error);
  }
}

await open();
