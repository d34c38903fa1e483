/** Keeps a part of the page up to date. */

import { Problem } from "./api.js";

const INTERVAL_MS = 10_000;
const LONGEST_INTERVAL_MS = 600_000;

/**
 * Call `refresh` every ten seconds, while the element is in the page and the tab can be seen.
 * Calls never overlap, so an older answer cannot replace a newer one.
 * @param {Element} element
 * @param {() => Promise<void>} refresh It must only read: a read writes no audit event.
 * @param {(error: unknown) => void} onFailure
 * @returns {() => Promise<void>} Refreshes now, even after a refusal.
 */
export function keepFresh(element, refresh, onFailure) {
  /** @type {number | null} */
  let delay = INTERVAL_MS;
  let timer = setTimeout(refreshNow, delay);
  let last = Promise.resolve();

  async function run() {
    clearTimeout(timer);
    if (!element.isConnected) return document.removeEventListener("visibilitychange", resume);
    if (document.hidden) return;
    try {
      await refresh();
      delay = INTERVAL_MS;
    } catch (error) {
      delay = delayAfter(error, delay ?? INTERVAL_MS);
      onFailure(error);
    }
    if (delay !== null) timer = setTimeout(refreshNow, delay);
  }

  function refreshNow() {
    last = last.then(run);
    return last;
  }

  function resume() {
    if (delay !== null) refreshNow();
  }

  document.addEventListener("visibilitychange", resume);
  return refreshNow;
}

/**
 * Each refusal and each fault is an audit event. So a refusal ends the polling, which gives null,
 * and a fault slows it down.
 * @param {unknown} error
 * @param {number} lastDelay
 */
function delayAfter(error, lastDelay) {
  const status = error instanceof Problem ? error.status : 0;
  if (status === 0) return INTERVAL_MS;
  if (status < 500 && status !== 429) return null;
  return Math.min(lastDelay * 2, LONGEST_INTERVAL_MS);
}
