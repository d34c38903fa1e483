/**
 * The requests that await a decision, kept up to date.
 *
 * Nothing moves while the pointer is over the list, or a click could approve the wrong request.
 * So a new card is added at the end, and one that is over keeps its place until later.
 */

import { fill, h } from "../lib/dom.js";
import { empty, outOfDate } from "../lib/parts.js";
import { keepFresh } from "../lib/polling.js";
import { text } from "../lib/words.js";
import { DecisionCard } from "./decision-card.js";

/** @import { Request } from "./decision-card.js" */

/**
 * @param {() => Promise<Request[]>} fetchRequests All that wait.
 * @param {() => void} onCountChanged
 */
export async function decisionList(fetchRequests, onCountChanged) {
  /** @type {Map<string, DecisionCard>} */
  const cards = new Map();
  const none = empty(text("console.approvals.none"));
  const list = h("div", { class: "stack" }, none);
  const outlet = h("div", { class: "out-of-date" });
  let count = -1;

  async function refresh() {
    const requests = await fetchRequests();
    // On a touch screen, nobody knows where the finger will come down.
    const mayMove = !list.matches(":hover") && matchMedia("(hover: hover)").matches;
    retireAllBut(new Set(requests.map((request) => request.key)), mayMove);
    for (const request of requests) show(request, mayMove);
    none.hidden = cards.size > 0;
    fill(outlet);
    if (requests.length !== count) onCountChanged();
    count = requests.length;
  }

  /**
   * @param {Set<string>} waiting
   * @param {boolean} mayMove
   */
  function retireAllBut(waiting, mayMove) {
    for (const [key, card] of cards) {
      if (waiting.has(key)) continue;
      if (mayMove && card.canBeRemoved) {
        card.element.remove();
        cards.delete(key);
      } else {
        card.markGone();
      }
    }
  }

  /**
   * @param {Request} request
   * @param {boolean} mayMove
   */
  function show(request, mayMove) {
    const known = cards.get(request.key);
    if (known) return known.update(request, { mayMove });
    const card = new DecisionCard(request, onCountChanged);
    cards.set(request.key, card);
    list.append(card.element);
  }

  await refresh();
  const refreshNow = keepFresh(list, refresh, (error) => {
    fill(outlet, outOfDate(error, refreshNow));
  });
  return [list, outlet];
}
