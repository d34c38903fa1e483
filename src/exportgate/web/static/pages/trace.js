/** The page that names the export behind a leaked file, a picture or pasted text. */

import { h } from "../lib/dom.js";
import { actions, field, load, select, submitButton } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { describeAnswer } from "./trace-answer.js";

/** @import { Shell } from "../console.js" */
/** @import { Inquiry } from "./trace-answer.js" */

const ENCODINGS = ["UTF-8", "GB18030", "Big5", "UTF-16", "Windows-1252"];

/**
 * The last inquiry, so that it is still there after a look at a timeline. It is kept only in
 * memory, and by shell, so that a reload or another login forgets it.
 * @type {WeakMap<Shell, Inquiry>}
 */
const lastInquiries = new WeakMap();

/** @param {Shell} shell */
export async function tracePage(shell) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  /** @type {[string, string][]} */
  const encodings = ENCODINGS.map((name) => [name, name]);
  const encoding = select([["", text("console.trace.automatic")], ...encodings]);

  /** @param {File | string} leak */
  function trace(leak) {
    const form = new FormData();
    form.set(leak instanceof File ? "file" : "text", leak);
    form.set("encoding", encoding.value);
    /** @type {Inquiry} */
    const inquiry = { leak, form };
    lastInquiries.set(shell, inquiry);
    show(inquiry);
  }

  /** @param {Inquiry} inquiry */
  function show(inquiry) {
    load(result, async () => {
      inquiry.answer ??= await shell.api.post("export-inquiries", inquiry.form);
      return describeAnswer(shell, inquiry, inquiry.answer);
    });
  }

  encoding.addEventListener("change", () => {
    const leak = lastInquiries.get(shell)?.leak;
    if (leak instanceof File) trace(leak);
  });
  const last = lastInquiries.get(shell);
  if (last) show(last);
  const encodingField = field(text("console.trace.encoding"), encoding);
  const upload = h("div", { class: "stack" }, dropZone(trace), encodingField);
  const card = h("section", { class: "card halves" }, upload, pasteForm(trace, last?.leak));
  onPastedFile(card, trace);
  return [card, result];
}

/**
 * A screenshot can be pasted anywhere, for as long as this page is shown.
 * @param {Element} page
 * @param {(file: File) => void} trace
 */
function onPastedFile(page, trace) {
  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    if (!page.isConnected) return document.removeEventListener("paste", onPaste);
    const clipboard = event.clipboardData;
    const file = clipboard?.files[0];
    // A spreadsheet puts copied cells on the clipboard both as text and as a picture.
    const isTextForTheBox =
      event.target instanceof HTMLTextAreaElement && clipboard?.types.includes("text/plain");
    if (!file || isTextForTheBox) return;
    event.preventDefault();
    trace(file);
  }

  document.addEventListener("paste", onPaste);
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

  picker.addEventListener("change", () => {
    traceFirst(picker.files);
    picker.value = ""; // Otherwise choosing a file of the same name again would do nothing.
  });
  zone.addEventListener("dragover", onDrag);
  zone.addEventListener("dragleave", onDrag);
  zone.addEventListener("drop", onDrag);
  return zone;
}

/**
 * @param {(pasted: string) => void} trace
 * @param {File | string | undefined} lastLeak
 */
function pasteForm(trace, lastLeak) {
  const box = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  if (typeof lastLeak === "string") box.value = lastLeak;
  const buttons = actions(submitButton(text("console.trace.submit")));
  const form = h("form", {}, field(text("console.trace.paste"), box), buttons);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) trace(box.value);
  });
  return form;
}
