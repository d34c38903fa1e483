/** What only the demo's console has: a tour, a switch between the sample accounts, and their inboxes. */

/** @type {[typeof import("../../../exportgate/web/static/lib/dom.js"), typeof import("../../../exportgate/web/static/lib/parts.js"), typeof import("../../../exportgate/web/static/lib/words.js")]} */
const [{ h }, { attempt, empty, select }, { t }] = await Promise.all([
  borrow("dom"),
  borrow("parts"),
  borrow("words"),
]);

/** This file is served from the console's `host/` folder. @param {string} name */
function borrow(name) {
  return import(new URL(`../lib/${name}.js`, import.meta.url).href);
}

/** Each stop's account, page, title and text. */
const stops = () => [
  [
    "role_admin",
    "roles",
    t("Grant fields", "授予字段"),
    t(
      "Choose the role 新员工 and give it some fields of 物联网卡.",
      "选择角色“新员工”，为它勾选“物联网卡”的几个字段。",
    ),
  ],
  [
    "newcomer",
    "list-iot_card",
    t("Export", "发起导出"),
    t(
      "Export every card. The file has just those fields, and over 5,000 rows need your password and an approval.",
      "导出全部卡。文件只含刚授予的字段；超过 5,000 行时需要验证密码并提交审批。",
    ),
  ],
  [
    "security",
    "approvals",
    t("Approve", "审批"),
    t(
      "Find the request of 示例·新员工, see what it asks for, and approve it.",
      "找到“示例·新员工”的申请，核对内容后通过。",
    ),
  ],
  [
    "newcomer",
    "exports",
    t("Download", "下载"),
    t(
      "Download the file. Then sort it, delete all but ten rows, and save it.",
      "下载文件。不妨排个序、只留十行，再保存。",
    ),
  ],
  [
    "security",
    "trace",
    t("Trace the leak", "泄露溯源"),
    t(
      "Drop that file in, and read which export it came from.",
      "把改过的文件拖进来，看它出自哪次导出。",
    ),
  ],
  [
    "security",
    "audit",
    t("Read the record", "查看审计"),
    t("Open any event for its export's whole story.", "点开任一事件，查看那次导出的完整经过。"),
  ],
  [
    "agent",
    "list-refund",
    t("See it as an agent", "代理视角"),
    t(
      "Only its own shops' rows, and nothing of the approvers. Open a voucher.",
      "只有本店及下级的数据，看不到审批人信息。可以打开一张凭证试试。",
    ),
  ],
  [
    "agent",
    "list-demo_receiver",
    t("Masks and encryption", "脱敏与加密"),
    t(
      "Names and phones are masked, in the file too. Tick “Without masks”, and the export needs the approval of security and comes encrypted, with its password in your Inbox.",
      "姓名和电话在列表和文件中都已脱敏。勾选“导出明文”后需要 security 审批，文件会加密，密码发到收件箱。",
    ),
  ],
];

/** @param {import("../../../exportgate/web/static/console.js").Shell} shell */
export default async function extend({ api, me, pages, restart, session, tools }) {
  /** @type {{id: string, login: string, name: string}[]} */
  const accounts = (await api.get("demo/accounts")).items;
  const outlet = h("div");

  /** @param {string} login @param {string} [page] */
  async function become(login, page) {
    session.token = (await api.post("demo/switch", { login })).access_token;
    if (page) history.pushState(null, "", `#/${page}`);
    await restart();
    /** @type {HTMLElement | null} */ (
      document.querySelector(page ? "main" : "header select")
    )?.focus();
  }

  const choice = select(
    accounts.map(({ login, name }) => [login, `${name} (${login})`]),
    {
      "aria-label": t("Switch account", "切换账号"),
      change: attempt(outlet, () => become(choice.value)),
    },
  );
  choice.value = accounts.find(({ id }) => id === me.id)?.login ?? "";
  tools.push(choice);

  async function tour() {
    const steps = stops().map(([login, page, title, text], index) =>
      h(
        "li",
        {},
        h("strong", { class: "about" }, `${index + 1}. ${title}`),
        h("p", { class: "muted" }, text),
        h(
          "button",
          {
            type: "button",
            "aria-label": `${t("Go", "前往")}: ${title}`,
            click: attempt(outlet, () => become(login, page)),
          },
          t("Go", "前往"),
        ),
      ),
    );
    const about = t(
      "Five minutes, as four people. Each step switches the account; come back here for the next. For a code by e-mail, open Inbox in a second tab. All data is generated.",
      "五分钟，四个角色。每一步会自动切换账号，做完回到本页继续。邮箱验证码请在另一个标签页的收件箱查看。所有数据均为生成的示例。",
    );
    return h(
      "section",
      { class: "card" },
      h("p", {}, about),
      outlet,
      h("ol", { class: "list tour" }, steps),
    );
  }

  async function inbox() {
    /** @type {{subject: string, body: string}[]} */
    const mails = (await api.get("demo/inbox")).items;
    const cards = mails.map((mail) =>
      h(
        "article",
        { class: "card" },
        h("h2", {}, mail.subject),
        h(
          "div",
          {},
          mail.body.split("\n").map((line) => h("p", {}, line)),
        ),
      ),
    );
    return mails.length
      ? cards
      : empty(
          t(
            "No mail yet. Codes, passwords and notices arrive here.",
            "暂无邮件。验证码、文件密码和通知会发到这里。",
          ),
        );
  }

  pages.unshift(
    { path: "tour", title: t("Tour", "导览"), build: tour },
    { path: "inbox", title: t("Inbox", "收件箱"), build: inbox },
  );
}
