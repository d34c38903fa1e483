/** Logging out. Only the host can end a login, so a page says so when the host did not. */

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { isLoggedOut } from "./login.js";
import { button } from "./parts.js";
import { text } from "./words.js";

/** @import { Api } from "./api.js" */
/** @import { Login } from "./login.js" */
/** @import { Session } from "./session.js" */

/** @typedef {"ended" | "no_route" | "failed"} Outcome */

/**
 * The token is forgotten whatever the host answers, so that the next visitor cannot use it.
 * @param {Session} session
 * @param {Login} login
 * @param {(notice: Element) => void} showForm
 */
export async function logOut(session, login, showForm) {
  const outcome = await endLogin(login.api);
  if (login.isClosed) return; // The page has moved on, to the form or to another account.
  login.close();
  session.forgetToken();
  showForm(describe(h("div"), outcome, session.apiWith(login.token)));
}

/**
 * @param {Api} api
 * @returns {Promise<Outcome>}
 */
async function endLogin(api) {
  try {
    await api.post("logout");
    return "ended";
  } catch (error) {
    if (isLoggedOut(error)) return "ended";
    const hasNoRoute = error instanceof Problem && [404, 405].includes(error.status);
    return hasNoRoute ? "no_route" : "failed";
  }
}

/**
 * @param {HTMLElement} box
 * @param {Outcome} outcome
 * @param {Api} api It still has the token, which the browser no longer stores.
 * @returns {HTMLElement}
 */
function describe(box, outcome, api) {
  if (outcome === "ended") {
    return fill(box, h("p", { class: "notice good", role: "status" }, text("console.logout.done")));
  }
  const notice = h("div", { class: "notice warn", role: "alert" });
  if (outcome === "no_route") {
    notice.append(text("console.logout.no_route"));
  } else {
    const retry = async () => describe(box, await endLogin(api), api);
    fill(notice, text("console.logout.failed"), button(text("console.try_again"), retry));
  }
  return fill(box, notice);
}
