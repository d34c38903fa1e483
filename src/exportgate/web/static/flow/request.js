/** Sends a request so that trying it again never stores it twice, not even after a reload. */

import { Problem } from "../lib/api.js";

/** @import { Headers } from "../lib/api.js" */
/** @import { Challenge } from "../lib/types.js" */

/**
 * The request keeps its idempotency key until it is accepted.
 * @template Accepted
 * @param {unknown} request All that tells it from other requests, such as its body.
 * @param {(headers: Headers) => Promise<Accepted>} post
 */
export async function sendOnce(request, post) {
  // The request may hold a customer's data, so only its checksum is stored.
  const name = `exportgate-request:${checksum(JSON.stringify(request))}`;
  const send = () => post({ "Idempotency-Key": storedKey(name) });
  const accepted = await send().catch((error) => {
    // The key has made a task that differs, such as one for an earlier "yesterday".
    if (!isRefusal(error, "idempotency_key_reused")) throw error;
    sessionStorage.removeItem(name);
    return send();
  });
  sessionStorage.removeItem(name);
  return accepted;
}

/**
 * As `sendOnce`, for a request that may need a step-up.
 * @template Accepted
 * @param {unknown} request
 * @param {string | undefined} proof
 * @param {(headers: Headers) => Promise<Accepted>} post
 * @returns {Promise<{accepted: Accepted} | {challenge: Challenge}>}
 */
export async function sendGuarded(request, proof, post) {
  /** @param {Headers} headers */
  const withProof = (headers) => post(proof ? { ...headers, "X-Export-Step-Up": proof } : headers);
  try {
    return { accepted: await sendOnce(request, withProof) };
  } catch (error) {
    if (!isRefusal(error, "step_up_required")) throw error;
    return { challenge: /** @type {Challenge} */ (/** @type {Problem} */ (error).body) };
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export const isRefusal = (error, code) => error instanceof Problem && error.body.code === code;

/**
 * The key under this name. It is made if there is none.
 * @param {string} name
 */
function storedKey(name) {
  // `crypto.randomUUID` is missing on a page that is served without TLS.
  const key = sessionStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(name, key);
  return key;
}

/** @param {string} text */
function checksum(text) {
  let sum = 0;
  for (const byte of new TextEncoder().encode(text)) sum = (Math.imul(sum, 257) + byte) >>> 0;
  return sum;
}
