/**
 * What only the demo's console has: a tour, a switch between sample accounts, and their inboxes.
 *
 * The engine's catalogues do not hold a host's texts, so each is written here with `t(en, zh)`.
 */

/** @import { Shell } from "../../../exportgate/web/static/console.js" */

/** @type {typeof import("../../../exportgate/web/static/lib/dom.js")} */
const { fill, h } = await importLibrary("dom");
/** @type {typeof import("../../../exportgate/web/static/lib/parts.js")} */
const { attempt, button, empty, outOfDate, paragraphs, select } = await importLibrary("parts");
/** @type {typeof import("../../../exportgate/web/static/lib/polling.js")} */
const { keepFresh } = await importLibrary("polling");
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
      "Choose the role 新员工. Under 物联网卡, tick ICCID and a few more fields, and save. " +
        "The mark that step 5 finds rests on the ICCID.",
      "选择角色“新员工”，在“物联网卡”下勾选 ICCID 和另外几个字段并保存。" +
        "第 5 步要找的标记依托于 ICCID。",
    ),
  },
  {
    login: "newcomer",
    page: "list-iot_card",
    title: t("Export", "发起导出"),
    text: t(
      "Export every card, as Excel. The file has just those fields, " +
        "and over 5,000 rows need your password and an approval.",
      "以 Excel 格式导出全部卡。文件只含刚授予的字段；超过 5,000 行时需要验证密码并提交审批。",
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
      "Download the file. Then sort it, delete all but ten rows, and save it as .xlsx with all " +
        "its columns. A file lasts 30 minutes. If it has expired, click Rerun, and do step 3 " +
        "again if it asks for approval.",
      "下载文件。不妨排个序、只留十行，保留所有列，再保存为 .xlsx。" +
        "文件保留 30 分钟；如已过期，请点“重新导出”，若需审批则再做一次第 3 步。",
    ),
  },
  {
    login: "security",
    page: "trace",
    title: t("Trace the leak", "泄露溯源"),
    text: t(
      "Drop that file in, and read which export it came from. " +
        "Saved as CSV or without the ICCID it has lost its mark, and gives candidates at best.",
      "把改过的文件拖进来，看它出自哪次导出。" +
        "若另存为 CSV 或去掉了 ICCID，标记会丢失，最多只能给出候选。",
    ),
  },
  {
    login: "security",
    page: "audit",
    title: t("Read the record", "查看审计"),
    text: t(
      "Open the newest “Downloaded” event, and then its Timeline: that export's whole story.",
      "点开最新的一条“下载文件”事件，再点“时间线”，查看那次导出的完整经过。",
    ),
  },
  {
    login: "agent",
    page: "list-refund",
    column: "退款凭证",
    title: t("See it as an agent", "代理视角"),
    text: t(
      "Only its own shops' rows, and 审批记录 and 审批附件 are empty. The table opens at its " +
        "right end: click a file under 退款凭证 to download that voucher.",
      "只有本店及下级的数据，“审批记录”和“审批附件”为空。" +
        "表格会滚动到最右侧：点击“退款凭证”下的文件即可下载凭证。",
    ),
  },
  {
    login: "agent",
    page: "list-demo_receiver",
    title: t("Masks and encryption", "脱敏与加密"),
    text: t(
      "Names and phones are masked, in the file too. Export with “Without masks” ticked, " +
        "approve it as in step 3, and come back here. The file is under Exports, encrypted, " +
        "and its password is in your Inbox.",
      "姓名和电话在列表和文件中都已脱敏。导出时勾选“导出明文”，按第 3 步的方法审批后再回到这一步。" +
        "加密的文件在“导出”页，密码在收件箱。",
    ),
  },
];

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
  const steps = tourSteps().map(({ login, page, column, title, text }, index) => {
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
    "Five minutes, as four people. Each step switches the account; come back here for the next. " +
      "For a code by e-mail, open Inbox in a second tab. All data is generated.",
    "五分钟，四个角色。每一步会自动切换账号，做完回到本页继续。" +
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
  return h("article", { class: "card" }, h("h2", {}, subject), lines);
}
