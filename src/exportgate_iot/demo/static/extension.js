/**
 * What only the demo's console has: a tour, a switch between sample accounts, their inboxes, and
 * the sample partner's folder.
 *
 * The engine's catalogues do not hold a host's texts, so each is written here with `t(en, zh)`.
 */

import { tourSteps } from "./tour-steps.js";

/** @import { Shell } from "../../../exportgate/web/static/console.js" */

/** @type {typeof import("../../../exportgate/web/static/lib/dom.js")} */
const { fill, h } = await importLibrary("dom");
/** @type {typeof import("../../../exportgate/web/static/lib/parts.js")} */
const { attempt, button, empty, outOfDate, paragraphs, select, table } =
  await importLibrary("parts");
/** @type {typeof import("../../../exportgate/web/static/lib/polling.js")} */
const { keepFresh } = await importLibrary("polling");
/** @type {typeof import("../../../exportgate/web/static/lib/unsaved.js")} */
const { mayLeave } = await importLibrary("unsaved");
/** @type {typeof import("../../../exportgate/web/static/lib/words.js")} */
const { number, t, time } = await importLibrary("words");

/**
 * This file is served from the console's `host/` folder, but lies elsewhere in the source tree.
 * A plain `import` would work in the browser and fail in the type check.
 * @param {string} name
 */
function importLibrary(name) {
  return import(new URL(`../lib/${name}.js`, import.meta.url).href);
}

/** @param {Shell} shell */
export default async function extend(shell) {
  const outlet = h("div");
  shell.tools.push(await accountSwitch(shell, outlet));
  shell.pages.unshift(
    { path: "tour", title: t("Tour", "导览"), build: () => tourPage(shell, outlet) },
    {
      path: "inbox",
      title: t("Inbox", "收件箱"),
      build: () => inboxPage(shell),
      count: () => countUnread(shell),
    },
    {
      path: "partner",
      title: t("Partner's folder", "合作方文件夹"),
      build: () => partnerPage(shell),
    },
  );
}

/**
 * @param {Shell} shell
 * @param {string} login
 * @param {string} [page]
 */
async function switchTo({ api, restart, session }, login, page) {
  const answer = await api.post("demo/switch", { login });
  session.token = /** @type {{access_token: string}} */ (answer).access_token;
  if (page) history.pushState(null, "", `#/${page}`);
  await restart();
  /** @type {HTMLElement | null} */
  const focused = document.querySelector(page ? "main" : "header select");
  focused?.focus();
}

/**
 * Bring a column of the page's table into view, once the table has loaded.
 * @param {string} label
 */
function scrollToColumn(label) {
  const main = document.querySelector("main");
  if (!main) return;
  const observer = new MutationObserver(() => {
    const header = [...main.querySelectorAll("th")].find((one) => one.textContent === label);
    if (!header) return;
    observer.disconnect();
    header.scrollIntoView({ block: "center", inline: "center" });
  });
  observer.observe(main, { childList: true, subtree: true });
  window.addEventListener("hashchange", () => observer.disconnect(), { once: true });
}

/**
 * @param {Shell} shell
 * @param {Element} outlet
 */
async function accountSwitch(shell, outlet) {
  const answer = await shell.api.get("demo/accounts");
  const { items } = /** @type {{items: {id: string, login: string, name: string}[]}} */ (answer);
  const choice = select(
    items.map(({ login, name }) => [login, `${name} (${login})`]),
    { "aria-label": t("Switch account", "切换账号") },
  );
  const current = items.find(({ id }) => id === shell.me.id)?.login ?? "";
  choice.value = current;
  choice.onchange = attempt(outlet, async () => {
    if (!mayLeave()) {
      choice.value = current;
      return;
    }
    try {
      await switchTo(shell, choice.value);
    } catch (error) {
      choice.value = current; // The page still acts as that account.
      document.querySelector("main")?.prepend(outlet);
      throw error;
    }
  });
  return choice;
}

/**
 * @param {Shell} shell
 * @param {Element} outlet
 */
async function tourPage(shell, outlet) {
  const label = t("Go", "前往");
  const steps = tourSteps(t).map(({ login, page, column, title, text }, index) => {
    const go = attempt(outlet, async () => {
      await switchTo(shell, login, page);
      if (column) scrollToColumn(column);
    });
    return h(
      "li",
      {},
      h("strong", { class: "about" }, `${index + 1}. ${title}`),
      h("p", { class: "muted" }, text),
      button(label, go, { "aria-label": `${label}: ${title}` }),
    );
  });
  const about = t(
    "Ten minutes, as five people. Each step switches the account; come back here for the next. " +
      "For a code by e-mail, open Inbox in a second tab. All data is generated.",
    "十分钟，五个角色。每一步会自动切换账号，做完回到本页继续。" +
      "邮箱验证码请在另一个标签页的收件箱查看。所有数据均为生成的示例。",
  );
  const list = h("ol", { class: "list tour" }, steps);
  return h("section", { class: "card" }, h("p", {}, about), outlet, list);
}

/** @typedef {{id: string, subject: string, body: string}} Mail */

/**
 * Newest first. Ids sort by time.
 * @param {Shell} shell
 */
async function fetchMails({ api }) {
  const answer = await api.get("demo/inbox");
  return /** @type {{items: Mail[]}} */ (answer).items;
}

/**
 * Where the browser keeps the id of the newest mail that it has shown.
 * @param {Shell} shell
 */
const lastReadKey = ({ me }) => `exportgate.demo.last-read ${me.id}`;

/** @param {Shell} shell */
async function countUnread(shell) {
  const mails = await fetchMails(shell);
  const lastRead = localStorage.getItem(lastReadKey(shell)) ?? "";
  return mails.filter((mail) => mail.id > lastRead).length;
}

/** @param {Shell} shell */
async function inboxPage(shell) {
  const none = empty(
    t(
      "No mail yet. Codes, passwords and notices arrive here.",
      "暂无邮件。验证码、文件密码和通知会发到这里。",
    ),
  );
  const list = h("div", { class: "stack" }, none);
  const outlet = h("div", { class: "out-of-date" });
  const shown = new Set();

  // Mails that are shown stay as they are, so that a selected code stays selected.
  async function refresh() {
    const mails = await fetchMails(shell);
    fill(outlet);
    const arrived = mails.filter((mail) => !shown.has(mail.id));
    if (arrived.length === 0) return;
    for (const mail of arrived) shown.add(mail.id);
    none.remove();
    list.prepend(...arrived.map(mailCard));
    localStorage.setItem(lastReadKey(shell), mails[0].id);
    shell.recount("inbox");
  }

  await refresh();
  const refreshNow = keepFresh(list, refresh, (error) => {
    fill(outlet, outOfDate(error, refreshNow));
  });
  return [list, outlet];
}

/** @param {Mail} mail */
function mailCard({ subject, body }) {
  const lines = h("div", {}, paragraphs(body.split("\n")));
  // The link always leads to a page of this console, whatever address the mail has.
  const href = body.match(/#\/schedules\/\w+(\?period=[\w%.-]+)?/)?.[0];
  const link = href && h("a", { href }, t("Open the schedule", "打开定时导出"));
  return h("article", { class: "card" }, h("h2", {}, subject), lines, link);
}

/** @typedef {{name: string, size: number, arrived_at: string}} ArrivedFile */

/** @param {Shell} shell */
async function partnerPage({ api }) {
  const list = h("div");
  const outlet = h("div", { class: "out-of-date" });
  let shown = "";

  async function refresh() {
    const { items } = /** @type {{items: ArrivedFile[]}} */ (await api.get("demo/partner"));
    fill(outlet);
    if (JSON.stringify(items) === shown) return;
    shown = JSON.stringify(items);
    fill(list, fileTable(items));
  }

  await refresh();
  const refreshNow = keepFresh(list, refresh, (error) => {
    fill(outlet, outOfDate(error, refreshNow));
  });
  const about = t(
    "What schedules have delivered to the folder “partner” in the demo's data folder. " +
      "A real partner would have an SFTP server or a bucket.",
    "定时导出投递到演示数据目录下 partner 文件夹的文件。真实的合作方通常使用 SFTP 服务器或存储桶。",
  );
  return [h("section", { class: "card" }, h("p", {}, about), list), outlet];
}

/** @param {ArrivedFile[]} files */
function fileTable(files) {
  if (files.length === 0) return empty(t("Nothing has arrived yet.", "还没有收到文件。"));
  const headers = [t("File", "文件"), t("Bytes", "字节数"), t("Arrived", "到达时间")];
  const lines = files.map((file) => [file.name, number(file.size), time(file.arrived_at)]);
  return table(t("Files", "文件"), headers, lines);
}
