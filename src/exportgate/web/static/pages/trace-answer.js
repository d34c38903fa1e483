/** An inquiry's answer: the verdict, the rows that were measured in a picture, and each export. */

import { h } from "../lib/dom.js";
import { actions, attempt, button, card, paragraphs } from "../lib/parts.js";
import { nameOf, text } from "../lib/words.js";
import { exportCard } from "./export-card.js";

/** @import { Shell } from "../console.js" */
/** @import { InquiryAnswer, Match, Verdict } from "../lib/types.js" */

/**
 * @typedef {object} Inquiry
 * @property {File | string} leak
 * @property {FormData} form What was sent.
 * @property {InquiryAnswer} [answer]
 */

const MATCHES_AT_ONCE = 25;

/** @type {Record<Verdict, string>} */
const TONES = {
  exact_file: "good",
  marked: "good",
  candidates: "warn",
  conflict: "bad",
  no_match: "",
};

/**
 * @param {Shell} shell
 * @param {Inquiry} inquiry
 * @param {InquiryAnswer} answer
 */
export function describeAnswer(shell, { leak, form }, answer) {
  const outlet = h("div");
  const save = attempt(outlet, () => shell.api.saveAnswer("export-inquiries/case-file", {}, form));
  const lines = [answer.detail, ...answer.notes];
  if (answer.total > answer.matches.length) {
    lines.push(text("console.trace.more_matches", { count: answer.total - answer.matches.length }));
  }
  const title = nameOf("console.verdict", answer.verdict);
  const verdict = h(
    "div",
    { class: `notice ${TONES[answer.verdict]}` },
    h("h2", {}, title, leak instanceof File && ` · ${leak.name}`),
    paragraphs(lines),
    button(text("console.trace.save"), save),
  );
  const pictures = answer.pictures.filter((picture) => picture.lines.length > 0);
  return [
    verdict,
    outlet,
    matchList(shell, answer.matches),
    pictures.length > 0 && card(text("console.trace.measured"), pictures.map(measuredRows)),
  ];
}

/**
 * @param {Shell} shell
 * @param {Match[]} matches Best first.
 */
function matchList(shell, matches) {
  const cards = h("div", { class: "stack" });
  const more = button("", showMore);
  const list = h("div", { class: "stack" }, cards, actions(more));

  function showMore() {
    const next = matches.slice(cards.childElementCount).slice(0, MATCHES_AT_ONCE);
    cards.append(...next.map((match) => matchCard(shell, match)));
    const left = matches.length - cards.childElementCount;
    more.textContent = text("console.trace.show_more", { count: left });
    if (left === 0) more.parentElement?.remove();
  }

  showMore();
  return matches.length > 0 && list;
}

/**
 * @param {Shell} shell
 * @param {Match} match
 */
function matchCard(shell, match) {
  const evidence = match.evidence.flatMap(({ detail, explained_rows, tried_rows }) => {
    const line = h("p", {}, detail);
    if (explained_rows === null || !tried_rows) return [line];
    // Rounded down, so that 100% means all.
    const percent = Math.floor((100 * explained_rows) / tried_rows);
    return [h("strong", {}, text("console.trace.explains", { percent })), line];
  });
  return exportCard(shell, match, [text("console.trace.evidence"), evidence]);
}

/**
 * It is drawn on a canvas, since the page's policy allows no picture from a data address.
 * @param {InquiryAnswer["pictures"][number]} picture
 */
function measuredRows({ jpeg, lines }) {
  const label = text("console.trace.measured_rows", { count: lines.length });
  const canvas = h("canvas", { class: "measured", role: "img", "aria-label": label });
  const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
  createImageBitmap(new Blob([bytes])).then((image) => {
    const { width, height } = image;
    Object.assign(canvas, { width, height });
    const drawing = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    drawing.drawImage(image, 0, 0);
    drawing.strokeStyle = "#d62828";
    for (const [x1, y1, x2, y2] of lines) {
      drawing.moveTo(x1 * width, y1 * height);
      drawing.lineTo(x2 * width, y2 * height);
    }
    drawing.stroke();
  });
  return canvas;
}
