/** The console's frame: the login, the navigation, and the page that the address names. */

import { currentAddress } from "./lib/address.js";
import { fill, h } from "./lib/dom.js";
import { isLoggedOut, Login } from "./lib/login.js";
import { logOut } from "./lib/logout.js";
import { Navigation } from "./lib/navigation.js";
import { button, empty, failure, load, pageCard } from "./lib/parts.js";
import { LANGUAGE_KEY, openSession } from "./lib/session.js";
import { mayLeave } from "./lib/unsaved.js";
import { language, text } from "./lib/words.js";
import { accessPage } from "./pages/access.js";
import { approvalsPage, countApprovals } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { exportsPage } from "./pages/exports.js";
import { listPage } from "./pages/list.js";
import { lookupPage } from "./pages/lookup.js";
import { rolesPage } from "./pages/roles.js";
import { overseesSchedules, schedulesPage } from "./pages/schedules.js";
import { signalsPage } from "./pages/signals.js";
import { tracePage } from "./pages/trace.js";
import { volumePage } from "./pages/volume.js";

/** @import { Api } from "./lib/api.js" */
/** @import { Child } from "./lib/dom.js" */
/** @import { Session } from "./lib/session.js" */
/** @import { Account, Permission, Scene } from "./lib/types.js" */

/**
 * @typedef {object} Page
 * @property {string} path The address is `#/<path>` or `#/<path>/<rest>`, and may have a query.
 * @property {string} title
 * @property {string} [group] Its heading in the navigation.
 * @property {(rest: string, query: Record<string, string>) => Promise<Child | Child[]>} build
 * @property {() => Promise<number>} [count] How many things wait there. The navigation polls it.
 */

/**
 * @typedef {object} Shell What each page gets, and a host's `extension.js` too.
 * @property {Session} session
 * @property {Api} api It acts only as `me`.
 * @property {Account} me
 * @property {Scene[]} scenes Those that the account can export.
 * @property {Page[]} pages
 * @property {Child[]} tools Controls in the header.
 * @property {(path: string) => void} recount Asks for that page's count now.
 * @property {() => Promise<void>} restart Builds the console again, as after a new login.
 */

const session = await openSession();
const root = /** @type {HTMLElement} */ (document.querySelector("#console"));

/**
 * The pages that the account may use.
 * @param {Shell} shell
 * @returns {Page[]}
 */
function ownPages(shell) {
  /** @param {Permission} permission */
  const can = (permission) => shell.me.permissions.includes(permission);
  /** @type {Page} */
  const schedules = {
    path: "schedules",
    title: text("console.schedules.title"),
    build: (rest, query) => schedulesPage(shell, rest, query),
  };
  /** @type {(Page & {allowed: boolean})[]} */
  const pages = [
    {
      allowed: shell.scenes.length > 0,
      path: "exports",
      title: text("console.exports.title"),
      build: () => exportsPage(shell),
    },
    { ...schedules, allowed: shell.scenes.length > 0 },
    {
      allowed: shell.me.is_approver,
      path: "approvals",
      title: text("console.approvals.title"),
      build: () => approvalsPage(shell),
      count: () => countApprovals(shell),
    },
    {
      allowed: can("exportgate:grants"),
      path: "roles",
      title: text("console.roles.title"),
      build: () => rolesPage(shell),
    },
    {
      allowed: can("exportgate:audit"),
      path: "audit",
      title: text("console.audit.title"),
      build: (rest, query) => auditPage(shell, rest, query),
    },
    {
      allowed: can("exportgate:audit"),
      path: "signals",
      title: text("console.signals.title"),
      build: (rest, query) => signalsPage(shell, rest, query),
    },
    {
      allowed: can("exportgate:audit"),
      path: "volume",
      title: text("console.charts.title"),
      build: (_, query) => volumePage(shell, query),
    },
    {
      allowed: can("exportgate:audit"),
      path: "access",
      title: text("console.access.title"),
      build: (_, query) => accessPage(shell, query),
    },
    {
      allowed: can("exportgate:inquire"),
      path: "lookup",
      title: text("console.lookup.title"),
      build: () => lookupPage(shell),
    },
    {
      allowed: can("exportgate:inquire"),
      path: "trace",
      title: text("console.trace.title"),
      build: () => tracePage(shell),
    },
    // It comes last for those who only oversee, since the first page opens after a login.
    { ...schedules, allowed: shell.scenes.length === 0 && overseesSchedules(shell) },
  ];
  for (const scene of shell.scenes) {
    pages.push({
      allowed: scene.scene in session.config.lists,
      path: `list-${scene.scene}`,
      title: scene.label,
      group: text("console.frame.lists"),
      build: () => listPage(shell, scene),
    });
  }
  return pages.filter((page) => page.allowed);
}

/** @type {Login | null} */
let login = null;
/** It goes up with each start, so that a slow start cannot replace a later one. */
let starts = 0;

/** @param {Element} [notice] */
function askToLogIn(notice) {
  login?.close();
  login = null;
  window.onhashchange = null;
  const main = h("main");
  fill(root, main, h("footer", { class: "alone" }, languageSwitch()));
  session.askToLogIn(main, restart, notice);
}

/** @param {string} message */
const warning = (message) => h("p", { class: "notice warn", role: "status" }, message);

/** @param {"ended" | "replaced"} change */
function onLoginChanged(change) {
  if (change === "ended") {
    askToLogIn(warning(text("console.login.ended")));
  } else {
    start({ wasReplaced: true });
  }
}

function logOutButton() {
  const click = () => login && mayLeave() && logOut(session, login, askToLogIn);
  return button(text("console.frame.log_out"), click, { class: "quiet" });
}

function languageSwitch() {
  const other = language() === "zh" ? "en" : "zh";
  const switchOver = () => {
    if (!mayLeave()) return;
    localStorage.setItem(LANGUAGE_KEY, other);
    location.reload();
  };
  return button(text("console.frame.other_language"), switchOver, { class: "quiet", lang: other });
}

/**
 * @param {Shell} shell
 * @param {HTMLElement} main
 */
function header({ me, tools }, main) {
  const { title, login_url } = session.config;
  return h(
    "header",
    {},
    button(text("console.frame.skip"), () => main.focus(), { class: "skip" }),
    h("strong", { class: "brand" }, title),
    tools,
    languageSwitch(),
    h("span", { class: "who" }, me.name),
    !login_url && logOutButton(),
  );
}

/**
 * @param {HTMLElement} main
 * @param {Page | undefined} page There is none if the account may use no page.
 */
function showPage(main, page) {
  const { rest, query } = currentAddress();
  const { title } = session.config;
  if (!page) {
    document.title = title;
    fill(main, h("h1", {}, title), empty(text("console.frame.no_pages")));
    return;
  }
  document.title = `${page.title} · ${title}`;
  const content = load(h("div", { class: "stack" }), () => page.build(rest, query));
  fill(main, h("h1", {}, page.title), content);
}

/** @param {Shell} shell */
function showFrame(shell) {
  const main = h("main", { tabindex: -1 });
  const nav = new Navigation(shell.pages);
  fill(root, h("div", { class: "frame" }, header(shell, main), nav.element, main));
  shell.recount = (path) => nav.recount(path);
  for (const page of shell.pages) nav.recount(page.path);

  function route() {
    const { path } = currentAddress();
    const page = shell.pages.find((one) => one.path === path) ?? shell.pages[0];
    nav.markCurrent(page);
    showPage(main, page);
  }

  window.onhashchange = () => {
    route();
    main.focus({ preventScroll: true });
  };
  route();
}

/** @param {Login} login */
async function loadShell({ api, account }) {
  const scenes = await api.get("export-scenes");
  /** @type {Shell} */
  const shell = {
    session,
    api,
    me: account,
    scenes: scenes.items,
    pages: [],
    tools: [],
    recount: () => {},
    restart,
  };
  shell.pages = ownPages(shell);
  if (session.config.extended) {
    const extension = await import(new URL("host/extension.js", import.meta.url).href);
    await extension.default(shell);
  }
  return shell;
}

async function start({ wasReplaced = false } = {}) {
  starts += 1;
  const thisStart = starts;
  login?.close();
  if (!session.mayBeLoggedIn) return askToLogIn();
  /** @type {Login | undefined} */
  let opened;
  const isOvertaken = () => thisStart !== starts || opened?.isClosed;
  try {
    const token = session.token;
    const account = await session.apiWith(token).get("export-account");
    if (isOvertaken()) return;
    opened = new Login(session, token, account, onLoginChanged);
    login = opened;
    const shell = await loadShell(opened);
    if (isOvertaken()) return;
    showFrame(shell);
    if (wasReplaced) {
      const notice = warning(text("console.login.replaced", { name: account.name }));
      root.querySelector("main")?.prepend(notice);
    }
  } catch (error) {
    if (isOvertaken()) return;
    if (isLoggedOut(error)) return askToLogIn();
    fill(root, h("main", {}, pageCard(session.config.title, failure(error, restart))));
  }
}

function restart() {
  return start();
}

// A tab that shows the form follows a login in another tab.
window.addEventListener("storage", (event) => {
  if (!login && event.key === session.config.storage_key && event.newValue) restart();
});
document.title = session.config.title;
await start();
