/**
 * What only the demo's console has: a tour, a switch between sample accounts, and their inboxes.
 *
 * The engine's catalogues do not hold a host's texts, so each is written here with `t(en, zh)`.
 */

/** @import { Shell } from "../../../exportgate/web/static/console.js" */

/** @type {typeof import("../../../exportgate/web/static/lib/dom.js")} */
const { h } = await importLibrary("dom");
/** @type {typeof import("../../../exportgate/web/static/lib/parts.js")} */
const { attempt, button, empty, paragraphs, select } = await importLibrary("parts");
/** @type {typeof import("../../../exportgate/web/static/lib/words.js")} */
const { t } = await importLibrary("words");

/**
 * This file is served from the console's `host/` folder, but lies elsewhere in the source tree.
 * A plain `import` would work in the browser and fail in the type check.
 * @param {string} name
 */
function importLibrary(name) {
  return import(new URL(`../lib/${name}.js`, import.meta.url).href);
}

const tourSteps = () => [
  {
    login: "role_admin",
    page: "roles",
    title: t("Grant fields", "授予字段"),
    text: t(
      "Choose the role 新员工 and give it some fields of 物联网卡.",
      "选择角色“新员工”，为它勾选“物联网卡”的几个字段。",
    ),
  },
  {
    login: "newcomer",
    page: "list-iot_card",
    title: t("Export", "发起导出"),
    text: t(
      "Export every card. The file has just those fields, " +
        "and over 5,000 rows need your password and an approval.",
      "导出全部卡。文件只含刚授予的字段；超过 5,000 行时需要验证密码并提交审批。",
    ),
  },
  {
    login: "security",
    page: "approvals",
    title: t("Approve", "审批"),
    text: t(
      "Find the request of 示例·新员工, see what it asks for, and approve it.",
      "找到“示例·新员工”的申请，核对内容后通过。",
    ),
  },
  {
    login: "newcomer",
    page: "exports",
    title: t("Download", "下载"),
    text: t(
      "Download the file. Then sort it, delete all but ten rows, and save it.",
      "下载文件。不妨排个序、只留十行，再保存。",
    ),
  },
  {
    login: "security",
    page: "trace",
    title: t("Trace the leak", "泄露溯源"),
    text: t(
      "Drop that file in, and read which export it came from.",
      "把改过的文件拖进来，看它出自哪次导出。",
    ),
  },
  {
    login: "security",
    page: "audit",
    title: t("Read the record", "查看审计"),
    text: t(
      "Open any event for its export's whole story.",
      "点开任一事件，查看那次导出的完整经过。",
    ),
  },
  {
    login: "agent",
    page: "list-refund",
    title: t("See it as an agent", "代理视角"),
    text: t(
      "Only its own shops' rows, and nothing of the approvers. Open a voucher.",
      "只有本店及下级的数据，看不到审批人信息。可以打开一张凭证试试。",
    ),
  },
  {
    login: "agent",
    page: "list-demo_receiver",
    title: t("Masks and encryption", "脱敏与加密"),
    text: t(
      "Names and phones are masked, in the file too. Tick “Without masks”, " +
        "and the export needs the approval of security and comes encrypted, " +
        "with its password in your Inbox.",
      "姓名和电话在列表和文件中都已脱敏。" +
        "勾选“导出明文”后需要 security 审批，文件会加密，密码发到收件箱。",
    ),
  },
];

/** @param {Shell} shell */
export default async function extend(shell) {
  const outlet = h("div");
  shell.tools.push(await accountSwitch(shell, outlet));
  shell.pages.unshift(
    { path: "tour", title: t("Tour", "导览"), build: () => tourPage(shell, outlet) },
    { path: "inbox", title: t("Inbox", "收件箱"), build: () => inboxPage(shell) },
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
  choice.value = items.find(({ id }) => id === shell.me.id)?.login ?? "";
  choice.onchange = attempt(outlet, () => switchTo(shell, choice.value));
  return choice;
}

/**
 * @param {Shell} shell
 * @param {Element} outlet
 */
async function tourPage(shell, outlet) {
  const label = t("Go", "前往");
  const steps = tourSteps().map(({ login, page, title, text }, index) => {
    const go = attempt(outlet, () => switchTo(shell, login, page));
    return h(
      "li",
      {},
      h("strong", { class: "about" }, `${index + 1}. ${title}`),
      h("p", { class: "muted" }, text),
      button(label, go, { "aria-label": `${label}: ${title}` }),
    );
  });
  const about = t(
    "Five minutes, as four people. Each step switches the account; come back here for the next. " +
      "For a code by e-mail, open Inbox in a second tab. All data is generated.",
    "五分钟，四个角色。每一步会自动切换账号，做完回到本页继续。" +
      "邮箱验证码请在另一个标签页的收件箱查看。所有数据均为生成的示例。",
  );
  const list = h("ol", { class: "list tour" }, steps);
  return h("section", { class: "card" }, h("p", {}, about), outlet, list);
}

/** @param {Shell} shell */
async function inboxPage({ api }) {
  const answer = await api.get("demo/inbox");
  const { items } = /** @type {{items: {subject: string, body: string}[]}} */ (answer);
  if (items.length === 0) {
    const message = t(
      "No mail yet. Codes, passwords and notices arrive here.",
      "暂无邮件。验证码、文件密码和通知会发到这里。",
    );
    return empty(message);
  }
  return items.map((mail) => {
    const body = h("div", {}, paragraphs(mail.body.split("\n")));
    return h("article", { class: "card" }, h("h2", {}, mail.subject), body);
  });
}
