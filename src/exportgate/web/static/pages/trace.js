/** The page that names the export behind a leaked file or pasted text. */

import { h } from "../lib/dom.js";
import { actions, field, load, paragraphs, select, submitButton } from "../lib/parts.js";
import { nameOf, text } from "../lib/words.js";
import { exportCard } from "./export-card.js";

/** @import { Shell } from "../console.js" */
/** @import { InquiryAnswer, Match, Verdict } from "../lib/types.js" */

const MAX_MATCHES_SHOWN = 10;
const ENCODINGS = ["UTF-8", "GB18030", "UTF-16", "Windows-1252"];

/** @type {Record<Verdict, string>} */
const TONES = {
  exact_file: "good",
  marked: "good",
  candidates: "warn",
  conflict: "bad",
  no_match: "",
};

/** @param {Shell} shell */
export async function tracePage(shell) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const encoding = select(ENCODINGS.map((name) => [name, name]));
  /** @type {File | undefined} */
  let lastFile;

  /** @param {File | string} leak */
  function trace(leak) {
    const file = leak instanceof File ? leak : undefined;
    lastFile = file;
    const form = new FormData();
    form.set(file ? "file" : "text", leak);
    form.set("encoding", encoding.value);
    load(result, async () => {
      const answer = await shell.api.post("export-inquiries", form);
      return describeAnswer(shell, answer, file?.name);
    });
  }

  encoding.addEventListener("change", () => {
    if (lastFile) trace(lastFile);
  });
  const encodingField = field(text("console.trace.encoding"), encoding);
  const upload = h("div", { class: "stack" }, dropZone(trace), encodingField);
  return [h("section", { class: "card halves" }, upload, pasteForm(trace)), result];
}

/** @param {(file: File) => void} trace */
function dropZone(trace) {
  const picker = h("input", { type: "file" });
  const zone = h(
    "label",
    { class: "drop" },
    h("strong", {}, text("console.trace.drop_file")),
    h("span", { class: "muted" }, text("console.trace.file_limits")),
    picker,
  );

  /** @param {FileList | null | undefined} files */
  function traceFirst(files) {
    if (files?.[0]) trace(files[0]);
  }

  /** @param {DragEvent} event */
  function onDrag(event) {
    // By default the browser would leave this page to open the file.
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") traceFirst(event.dataTransfer?.files);
  }

  picker.addEventListener("change", () => traceFirst(picker.files));
  zone.addEventListener("dragover", onDrag);
  zone.addEventListener("dragleave", onDrag);
  zone.addEventListener("drop", onDrag);
  return zone;
}

/** @param {(pasted: string) => void} trace */
function pasteForm(trace) {
  const box = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  const buttons = actions(submitButton(text("console.trace.submit")));
  const form = h("form", {}, field(text("console.trace.paste"), box), buttons);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) trace(box.value);
  });
  return form;
}

/**
 * @param {Shell} shell
 * @param {InquiryAnswer} answer
 * @param {string} [fileName]
 */
function describeAnswer(shell, answer, fileName) {
  const verdict = h(
    "div",
    { class: `notice ${TONES[answer.verdict]}` },
    h("h2", {}, nameOf("console.verdict", answer.verdict), fileName && ` · ${fileName}`),
    paragraphs([answer.detail, ...answer.notes]),
  );
  const shown = answer.matches.slice(0, MAX_MATCHES_SHOWN);
  const content = [verdict, ...shown.map((match) => matchCard(shell, match))];
  const count = answer.total - MAX_MATCHES_SHOWN;
  if (count > 0) {
    content.push(h("p", { class: "muted" }, text("console.trace.more_matches", { count })));
  }
  return content;
}

/**
 * @param {Shell} shell
 * @param {Match} match
 */
function matchCard(shell, match) {
  const evidence = paragraphs(match.evidence.map((one) => one.detail));
  return exportCard(shell, match, [text("console.trace.evidence"), evidence]);
}
