/** Keeps a page's requests to the one account that it shows, whatever other tabs do. */

import { Api, Problem, refusals } from "./api.js";
import { text } from "./words.js";

/** @import { Session } from "./session.js" */
/** @import { Account } from "./types.js" */

/**
 * The value of X-Exportgate-Account. The API refuses a request whose login is another account's.
 * @param {Account} account
 */
const keyOf = ({ tenant, id }) => `${encodeURIComponent(tenant ?? "")}:${encodeURIComponent(id)}`;

/** @param {unknown} error */
export const isLoggedOut = (error) => error instanceof Problem && error.status === 401;

export class Login {
  api = new Api(() => this.#headers());
  #listening = new AbortController();
  /** @type {Promise<void> | null} */
  #checking = null;
  #session;
  #onChange;

  /**
   * @param {Session} session
   * @param {string} token The one with which `account` was read.
   * @param {Account} account
   * @param {(change: "ended" | "replaced") => void} onChange Called once, when it has closed.
   */
  constructor(session, token, account, onChange) {
    this.#session = session;
    this.#onChange = onChange;
    this.token = token;
    this.account = account;

    // If a check gets no answer, the next request leads to another.
    const check = () => this.check().catch(() => {});
    const checkIfInDoubt = () => {
      const isCookieInDoubt = session.config.is_login_a_cookie && !document.hidden;
      if (isCookieInDoubt || session.token !== this.token) check();
    };
    const { signal } = this.#listening;
    refusals.addEventListener("unauthenticated", check, { signal });
    refusals.addEventListener("account_changed", check, { signal });
    window.addEventListener("storage", checkIfInDoubt, { signal });
    window.addEventListener("focus", checkIfInDoubt, { signal });
    document.addEventListener("visibilitychange", checkIfInDoubt, { signal });
  }

  get isClosed() {
    return this.#listening.signal.aborted;
  }

  /** From now on `api` sends nothing, so what was begun as this account cannot go on as another. */
  close() {
    this.#listening.abort();
  }

  /** Ask whose login the browser has now. A new token of the same account is taken over. */
  check() {
    this.#checking ??= this.#compare().finally(() => {
      this.#checking = null;
    });
    return this.#checking;
  }

  async #compare() {
    const session = this.#session;
    if (!session.mayBeLoggedIn) return this.#closeAs("ended");
    const token = session.token;
    try {
      const account = await session.apiWith(token).get("export-account");
      if (keyOf(account) !== keyOf(this.account)) return this.#closeAs("replaced");
      this.token = token;
    } catch (error) {
      if (!isLoggedOut(error)) throw error;
      this.#closeAs("ended");
    }
  }

  /** @param {"ended" | "replaced"} change */
  #closeAs(change) {
    if (this.isClosed) return;
    this.close();
    this.#onChange(change);
  }

  async #headers() {
    if (!this.isClosed && this.#session.token !== this.token) await this.check();
    if (this.isClosed) throw new Problem(409, { detail: text("console.login.changed") });
    return {
      ...this.#session.headersWith(this.token),
      "X-Exportgate-Account": keyOf(this.account),
    };
  }
}
