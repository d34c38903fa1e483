/** The console's frame: who is logged in, which pages they may use, and the page that the address names. */

import { Problem } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { empty, failure, load } from "./lib/parts.js";
import { LANGUAGE_KEY, openSession } from "./lib/session.js";
import { language, text } from "./lib/words.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { exportsPage } from "./pages/exports.js";
import { listPage } from "./pages/list.js";
import { rolesPage } from "./pages/roles.js";
import { tracePage } from "./pages/trace.js";

/**
 * @typedef {import("./lib/dom.js").Child} Child
 * @typedef {object} Page
 * @property {string} path
 * @property {string} title
 * @property {string} [group]
 * @property {(rest: string) => Promise<Child | Child[]>} build
 *
 * @typedef {object} Shell What pages, and a host's `host/extension.js`, work with.
 * @property {import("./lib/session.js").Session} session
 * @property {import("./lib/api.js").Api} api
 * @property {{id: string, name: string, permissions: string[], scenes: Record<string, import("./lib/api.js").Scene>}} me
 * @property {import("./lib/api.js").Scene[]} scenes
 * @property {Page[]} pages
 * @property {Child[]} tools
 * @property {() => Promise<void>} restart
 */

const session = await openSession();
const root = /** @type {HTMLElement} */ (document.querySelector("#console"));

function askToLogIn() {
  window.onhashchange = null;
  session.api.loggedOut = () => {};
  const main = h("main");
  fill(root, main, h("footer", { class: "alone" }, languageSwitch()));
  session.askToLogIn(main, start);
}

function languageSwitch() {
  const other = language() === "zh" ? "en" : "zh";
  const click = () => {
    localStorage.setItem(LANGUAGE_KEY, other);
    location.reload();
  };
  return h(
    "button",
    { type: "button", class: "quiet", lang: other, click },
    text("console.frame.other_language"),
  );
}

/** @param {Shell} shell @returns {Page[]} */
function ownPages(shell) {
  const can = (/** @type {string} */ what) => shell.me.permissions.includes(`exportgate:${what}`);
  /** @type {[boolean, string, string, (shell: Shell, rest: string) => Promise<Child | Child[]>][]} */
  const all = [
    [shell.scenes.length > 0, "exports", text("console.exports.title"), exportsPage],
    [can("approve"), "approvals", text("console.approvals.title"), approvalsPage],
    [can("grants"), "roles", text("console.roles.title"), rolesPage],
    [can("audit"), "audit", text("console.audit.title"), auditPage],
    [can("inquire"), "trace", text("console.trace.title"), tracePage],
  ];
  const lists = shell.scenes.filter(({ scene }) => scene in session.config.lists);
  return [
    ...all
      .filter(([allowed]) => allowed)
      .map(([, path, title, page]) => ({
        path,
        title,
        build: (/** @type {string} */ rest) => page(shell, rest),
      })),
    ...lists.map((scene) => ({
      path: `list-${scene.scene}`,
      title: scene.label,
      group: text("console.frame.lists"),
      build: () => listPage(shell, scene),
    })),
  ];
}

/** @param {Shell} shell */
function showFrame({ me, pages, tools }) {
  const [main, nav] = [
    h("main", { tabindex: -1 }),
    h("nav", { "aria-label": text("console.frame.pages") }),
  ];
  const logOut = () => session.logOut().then(askToLogIn);
  const account = [
    h("span", { class: "who" }, me.name),
    !session.config.login_url &&
      h("button", { type: "button", class: "quiet", click: logOut }, text("console.frame.log_out")),
  ];
  const skip = h(
    "button",
    { type: "button", class: "skip", click: () => main.focus() },
    text("console.frame.skip"),
  );
  const header = h(
    "header",
    {},
    skip,
    h("strong", { class: "brand" }, session.config.title),
    tools,
    languageSwitch(),
    account,
  );
  fill(root, h("div", { class: "frame" }, header, nav, main));

  function route() {
    const [path, rest = ""] = location.hash.slice(2).split("/");
    const page = pages.find((one) => one.path === path) ?? pages[0];
    const links = pages.flatMap((one, index) => [
      one.group &&
        one.group !== pages[index - 1]?.group &&
        h("span", { class: "group" }, one.group),
      h("a", { href: `#/${one.path}`, "aria-current": one === page && "page" }, one.title),
    ]);
    fill(nav, links);
    nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
    document.title = page ? `${page.title} · ${session.config.title}` : session.config.title;
    const nothing = empty(text("console.frame.no_pages"));
    fill(
      main,
      h("h1", {}, page?.title ?? session.config.title),
      page ? load(h("div", { class: "stack" }), () => page.build(rest)) : nothing,
    );
  }
  window.onhashchange = () => {
    route();
    main.focus({ preventScroll: true });
  };
  route();
}

async function start() {
  const { api, config } = session;
  if (!session.token) return askToLogIn();
  try {
    const [me, { items: scenes }] = await Promise.all([
      api.get("export-account"),
      api.get("export-scenes"),
    ]);
    /** @type {Shell} */
    const shell = { session, api, me, scenes, pages: [], tools: [], restart: start };
    shell.pages = ownPages(shell);
    if (config.extended)
      await (await import(new URL("host/extension.js", import.meta.url).href)).default(shell);
    api.loggedOut = askToLogIn;
    showFrame(shell);
  } catch (error) {
    if (error instanceof Problem && error.status === 401) return askToLogIn();
    fill(
      root,
      h(
        "main",
        {},
        h("div", { class: "card alone" }, h("h1", {}, config.title), failure(error, start)),
      ),
    );
  }
}

document.title = session.config.title;
await start();
