/** The host's login, as the console and the landing page use it. */

import { Api } from "./api.js";
import { fill, h } from "./dom.js";
import { attempt, field } from "./parts.js";
import { showTimesIn, text } from "./words.js";

/**
 * @typedef {object} Config
 * @property {string} title
 * @property {string} language
 * @property {string} timezone
 * @property {string | null} cookie
 * @property {string} storage_key
 * @property {string | null} login_url
 * @property {Record<string, string>} lists
 * @property {boolean} extended
 */

export const LANGUAGE_KEY = "exportgate.language";

export async function openSession() {
  /** @type {Config} */
  const config = await (await fetch(new URL("../config.json", import.meta.url))).json();
  const liked = navigator.languages
    .map((tag) => tag.slice(0, 2))
    .find((tag) => tag === "zh" || tag === "en");
  document.documentElement.lang = localStorage.getItem(LANGUAGE_KEY) ?? liked ?? config.language;
  showTimesIn(config.timezone);
  return new Session(config);
}

export class Session {
  /** @param {Config} config */
  constructor(config) {
    this.config = config;
    this.api = new Api(() => ({ Authorization: `Bearer ${this.token}` }));
  }

  get token() {
    const { cookie, storage_key } = this.config;
    if (!cookie)
      return localStorage.getItem(storage_key) ?? sessionStorage.getItem(storage_key) ?? "";
    const pair = document.cookie.split("; ").find((one) => one.startsWith(`${cookie}=`));
    return decodeURIComponent(pair?.slice(cookie.length + 1) ?? "");
  }

  set token(token) {
    localStorage.setItem(this.config.storage_key, token);
  }

  async logOut() {
    await this.api.post("logout").catch(() => {});
    localStorage.removeItem(this.config.storage_key);
  }

  /**
   * Offer the host's login page, or our own form. The way back is this page's own path, never one from a parameter,
   * and has one leading slash, so it cannot lead off the site.
   * @param {Element} box @param {() => unknown} then
   */
  askToLogIn(box, then) {
    const { login_url, title } = this.config;
    if (login_url) {
      const here = location.pathname.replace(/^[/\\]+/, "/") + location.hash;
      const href = login_url.replace("{return}", encodeURIComponent(here));
      const link = h("a", { class: "button primary", href }, text("console.login.submit"));
      fill(
        box,
        h(
          "div",
          { class: "card alone" },
          h("h1", {}, title),
          h("p", {}, text("console.login.logged_out")),
          link,
        ),
      );
      // With a token that was refused, the host may send us straight back; so then it takes a click.
      if (!this.token) location.assign(href);
      return;
    }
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
      this.token = (
        await this.api.post("login", { username: username.value, password: password.value })
      ).access_token;
      then();
    });
    const controls = [
      field(text("console.login.user_name"), username),
      field(text("console.login.password"), password),
      outlet,
    ];
    fill(
      box,
      h(
        "form",
        { class: "card alone", submit },
        h("h1", {}, title),
        controls,
        h("button", { class: "primary" }, text("console.login.submit")),
      ),
    );
    username.focus();
  }
}
