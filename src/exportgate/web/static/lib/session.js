/** The host's login, as the console and the attachment page use it. */

import { Api } from "./api.js";
import { fill, h } from "./dom.js";
import { attempt, field, pageCard, submitButton } from "./parts.js";
import { showTimesIn, text } from "./words.js";

/**
 * @typedef {object} Config What `console_config` in web/pages.py answers.
 * @property {string} title
 * @property {string} language
 * @property {string} timezone
 * @property {string | null} cookie
 * @property {boolean} is_login_a_cookie The browser sends it, and scripts need no token.
 * @property {string} storage_key
 * @property {string | null} login_url
 * @property {Record<string, string>} lists
 * @property {boolean} extended
 */

export const LANGUAGE_KEY = "exportgate.language";

/** Load the deployment's settings, and set the page's language and time zone. */
export async function openSession() {
  const response = await fetch(new URL("../config.json", import.meta.url));
  /** @type {Config} */
  const config = await response.json();
  const chosen = localStorage.getItem(LANGUAGE_KEY);
  document.documentElement.lang = chosen ?? browserLanguage() ?? config.language;
  showTimesIn(config.timezone);
  return new Session(config);
}

function browserLanguage() {
  const preferred = navigator.languages.map((tag) => tag.slice(0, 2));
  return preferred.find((tag) => tag === "zh" || tag === "en");
}

/** @param {string} name */
function readCookie(name) {
  const prefix = `${name}=`;
  const pair = document.cookie.split("; ").find((one) => one.startsWith(prefix));
  return decodeURIComponent(pair?.slice(prefix.length) ?? "");
}

export class Session {
  /** @param {Config} config */
  constructor(config) {
    this.config = config;
    /** It acts as whoever is logged in now. A page that shows an account uses a `Login`. */
    this.api = new Api(() => this.headersWith(this.token));
  }

  /**
   * @param {string} token
   * @returns {Record<string, string>}
   */
  headersWith(token) {
    return this.config.is_login_a_cookie ? {} : { Authorization: `Bearer ${token}` };
  }

  /** @param {string} token */
  apiWith(token) {
    return new Api(() => this.headersWith(token));
  }

  /** False only if it is clear, without asking the API, that nobody is logged in. */
  get mayBeLoggedIn() {
    return this.config.is_login_a_cookie || Boolean(this.token);
  }

  get token() {
    const { cookie, storage_key } = this.config;
    if (cookie) return readCookie(cookie);
    return localStorage.getItem(storage_key) ?? sessionStorage.getItem(storage_key) ?? "";
  }

  set token(token) {
    localStorage.setItem(this.config.storage_key, token);
  }

  forgetToken() {
    localStorage.removeItem(this.config.storage_key);
    sessionStorage.removeItem(this.config.storage_key);
  }

  /**
   * Offer the host's login page, or our own form if the host has none.
   * @param {Element} box
   * @param {() => unknown} afterLogin
   * @param {Element} [notice] Shown in the form: what became of the last login.
   */
  askToLogIn(box, afterLogin, notice) {
    if (this.config.login_url) {
      this.#showLoginLink(box, this.config.login_url);
    } else {
      this.#showLoginForm(box, afterLogin, notice);
    }
  }

  /**
   * @param {Element} box
   * @param {string} loginUrl
   */
  #showLoginLink(box, loginUrl) {
    // The return address must not lead off the site (an open redirect). So it is this page's own
    // path, never a query parameter, and it starts with exactly one slash.
    const here = location.pathname.replace(/^[/\\]+/, "/") + location.hash;
    const href = loginUrl.replace("{return}", encodeURIComponent(here));
    const message = h("p", {}, text("console.login.logged_out"));
    const link = h("a", { class: "button primary", href }, text("console.login.submit"));
    if (!loginUrl.includes("{return}")) {
      // This login cannot send the visitor back, so it gets another tab and this page waits.
      link.target = "_blank";
      const advice = h("p", {}, text("console.login.other_tab"));
      fill(box, pageCard(this.config.title, message, advice, link));
      const oldToken = this.token;
      const watch = setInterval(() => {
        if (!this.token || this.token === oldToken) return;
        clearInterval(watch);
        location.reload();
      }, 500);
      // Scripts cannot see every login, so also try again when the visitor comes back.
      document.addEventListener("visibilitychange", () => {
        if (!document.hidden) location.reload();
      });
      return;
    }
    fill(box, pageCard(this.config.title, message, link));
    // If a token was refused, the host may send us straight back. A click prevents that loop.
    if (!this.mayBeLoggedIn) location.assign(href);
  }

  /**
   * @param {Element} box
   * @param {() => unknown} afterLogin
   * @param {Element} [notice]
   */
  #showLoginForm(box, afterLogin, notice) {
    const outlet = h("div");
    const username = h("input", {
      autocomplete: "username",
      autocapitalize: "none",
      required: true,
    });
    const password = h("input", {
      type: "password",
      autocomplete: "current-password",
      required: true,
    });
    const submit = attempt(outlet, async () => {
      const credentials = { username: username.value, password: password.value };
      const answer = await this.api.post("login", credentials);
      this.token = /** @type {{access_token: string}} */ (answer).access_token;
      afterLogin();
    });
    const form = h(
      "form",
      { class: "card alone", submit },
      h("h1", {}, this.config.title),
      notice,
      field(text("console.login.user_name"), username),
      field(text("console.login.password"), password),
      outlet,
      submitButton(text("console.login.submit")),
    );
    fill(box, form);
    username.focus();
  }
}
