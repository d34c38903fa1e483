/** Text of any length, such as 5,000 pasted ids, in a few lines of the page. */

import { h } from "./dom.js";
import { text } from "./words.js";

const MAX_LINES = 3;
const FIRST_CHARACTERS = /^.{0,200}/su;

/**
 * A short text stays as it is. Of a long one the start is shown, and all of it on request.
 * @param {string} value
 */
export function shortened(value) {
  const whole = value.trim();
  const lines = whole.split("\n").length;
  if (lines <= MAX_LINES && startOf(whole) === whole) return whole;
  // Empty lines must not push the words that follow them out of sight.
  const filledLines = whole.split("\n").filter((line) => line.trim());
  const inOneLine = filledLines.join(" ↵ ");
  const start = startOf(inOneLine);
  let label = text("console.long.all_characters", { count: [...whole].length });
  if (lines > MAX_LINES) label = text("console.long.all_lines", { count: lines });
  return h("div", { class: "long" }, start, start !== inOneLine && "…", wholeText(label, whole));
}

/** @param {string} value */
const startOf = (value) => value.match(FIRST_CHARACTERS)?.[0] ?? "";

/**
 * A text box scrolls, and its content can be selected at once to be copied. It is made only when
 * it is asked for, so that a form does not take it for its first control.
 * @param {string} label
 * @param {string} whole
 */
function wholeText(label, whole) {
  const details = h("details", {}, h("summary", {}, label));
  function addBox() {
    const box = h("textarea", { readonly: true, rows: 10, "aria-label": label }, whole);
    box.style.width = "100%";
    details.append(box);
  }

  details.addEventListener("toggle", addBox, { once: true });
  return details;
}
