/** The console's frame: the login, the navigation, and the page that the address names. */

import { currentAddress } from "./lib/address.js";
import { Problem } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { button, empty, failure, load, pageCard } from "./lib/parts.js";
import { LANGUAGE_KEY, openSession } from "./lib/session.js";
import { mayLeave } from "./lib/unsaved.js";
import { language, text } from "./lib/words.js";
import { accessPage } from "./pages/access.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { exportsPage } from "./pages/exports.js";
import { listPage } from "./pages/list.js";
import { lookupPage } from "./pages/lookup.js";
import { rolesPage } from "./pages/roles.js";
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
 */

/**
 * @typedef {object} Shell What each page gets, and a host's `extension.js` too.
 * @property {Session} session
 * @property {Api} api
 * @property {Account} me
 * @property {Scene[]} scenes Those that the account can export.
 * @property {Page[]} pages
 * @property {Child[]} tools Controls in the header.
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
  /** @type {(Page & {allowed: boolean})[]} */
  const pages = [
    {
      allowed: shell.scenes.length > 0,
      path: "exports",
      title: text("console.exports.title"),
      build: () => exportsPage(shell),
    },
    {
      allowed: can("exportgate:approve"),
      path: "approvals",
      title: text("console.approvals.title"),
      build: () => approvalsPage(shell),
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

function askToLogIn() {
  window.onhashchange = null;
  // A wrong password must not replace the form.
  session.api.loggedOut = () => {};
  const main = h("main");
  fill(root, main, h("footer", { class: "alone" }, languageSwitch()));
  session.askToLogIn(main, start);
}

async function logOut() {
  if (!mayLeave()) return;
  await session.logOut();
  askToLogIn();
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
    !login_url && button(text("console.frame.log_out"), logOut, { class: "quiet" }),
  );
}

/**
 * @param {HTMLElement} nav
 * @param {Page[]} pages
 * @param {Page | undefined} current
 */
function showLinks(nav, pages, current) {
  fill(nav);
  for (const [index, page] of pages.entries()) {
    const startsGroup = page.group && page.group !== pages[index - 1]?.group;
    if (startsGroup) nav.append(h("span", { class: "group" }, page.group));
    const attributes = { href: `#/${page.path}`, "aria-current": page === current && "page" };
    nav.append(h("a", attributes, page.title));
  }
  nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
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
  const nav = h("nav", { "aria-label": text("console.frame.pages") });
  fill(root, h("div", { class: "frame" }, header(shell, main), nav, main));

  function route() {
    const { path } = currentAddress();
    const page = shell.pages.find((one) => one.path === path) ?? shell.pages[0];
    showLinks(nav, shell.pages, page);
    showPage(main, page);
  }

  window.onhashchange = () => {
    route();
    main.focus({ preventScroll: true });
  };
  route();
}

async function loadShell() {
  const { api, config } = session;
  const [me, scenes] = await Promise.all([api.get("export-account"), api.get("export-scenes")]);
  /** @type {Shell} */
  const shell = { session, api, me, scenes: scenes.items, pages: [], tools: [], restart: start };
  shell.pages = ownPages(shell);
  if (config.extended) {
    const extension = await import(new URL("host/extension.js", import.meta.url).href);
    await extension.default(shell);
  }
  return shell;
}

async function start() {
  if (!session.mayBeLoggedIn) return askToLogIn();
  try {
    const shell = await loadShell();
    session.api.loggedOut = askToLogIn;
    showFrame(shell);
  } catch (error) {
    if (error instanceof Problem && error.status === 401) return askToLogIn();
    fill(root, h("main", {}, pageCard(session.config.title, failure(error, start))));
  }
}

document.title = session.config.title;
await start();
