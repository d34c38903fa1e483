/** Sends a request so that trying it again never stores it twice. */

import { Problem } from "../lib/api.js";

/** @import { Headers } from "../lib/api.js" */
/** @import { Challenge } from "../lib/types.js" */

export class Requests {
  /**
   * The idempotency key of each request that has not been accepted yet.
   * @type {Map<string, string>}
   */
  #keys = new Map();

  /**
   * @template Accepted
   * @param {unknown} request All that tells it from other requests, such as its body.
   * @param {string | undefined} proof Of a step-up.
   * @param {(headers: Headers) => Promise<Accepted>} post
   * @returns {Promise<{accepted: Accepted} | {challenge: Challenge}>}
   */
  async send(request, proof, post) {
    const name = JSON.stringify(request);
    const key = this.#keys.get(name) ?? randomKey();
    this.#keys.set(name, key);
    /** @type {Headers} */
    const headers = { "Idempotency-Key": key };
    if (proof) headers["X-Export-Step-Up"] = proof;
    try {
      const accepted = await post(headers);
      this.#keys.clear();
      return { accepted };
    } catch (error) {
      const needsStepUp = error instanceof Problem && error.body.code === "step_up_required";
      if (!needsStepUp) throw error;
      return { challenge: /** @type {Challenge} */ (error.body) };
    }
  }
}

/** `crypto.randomUUID` is missing on a page that is served without TLS. */
export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
