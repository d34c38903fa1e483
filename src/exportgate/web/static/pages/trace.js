import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { facts, field, load, select } from "../lib/parts.js";
import { nameOf, rows, text, time } from "../lib/words.js";

/** @typedef {import("../console.js").Shell} Shell */

const SHOWN = 10;

/** @param {Shell} shell */
export async function tracePage(shell) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const box = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  const encoding = select(
    ["UTF-8", "GB18030", "UTF-16", "Windows-1252"].map((name) => [name, name]),
    { change: () => last && ask("file", last) },
  );
  /** @type {File | undefined} */
  let last;

  /** @param {string} name @param {string | File} value */
  function ask(name, value) {
    const form = new FormData();
    form.set(name, value);
    form.set("encoding", encoding.value);
    last = value instanceof File ? value : undefined;
    load(result, async () =>
      answer(shell, await shell.api.post("export-inquiries", form), last?.name),
    );
  }

  const picker = h("input", {
    type: "file",
    change: () => picker.files?.[0] && ask("file", picker.files[0]),
  });
  const over = (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && event.dataTransfer?.files[0])
      ask("file", event.dataTransfer.files[0]);
  };
  const invitation = [
    h("strong", {}, text("console.trace.drop_file")),
    h("span", { class: "muted" }, text("console.trace.file_limits")),
  ];
  const zone = h(
    "label",
    { class: "drop", dragover: over, dragleave: over, drop: over },
    invitation,
    picker,
  );
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (box.value.trim()) ask("text", box.value);
  };
  const pasted = h(
    "form",
    { submit },
    field(text("console.trace.paste"), box),
    h("div", { class: "actions" }, h("button", { class: "primary" }, text("console.trace.submit"))),
  );
  return [
    h(
      "section",
      { class: "card halves" },
      h("div", { class: "stack" }, zone, field(text("console.trace.encoding"), encoding)),
      pasted,
    ),
    fill(result),
  ];
}

/** @param {Shell} shell @param {any} found @param {string} [fileName] */
function answer(shell, found, fileName) {
  /** @type {Record<string, string>} */
  const tones = { exact_file: "good", marked: "good", candidates: "warn", conflict: "bad" };
  const tone = tones[found.verdict] ?? "";
  const title = nameOf("console.verdict", found.verdict);

  return [
    h(
      "div",
      { class: `notice ${tone}` },
      h("h2", {}, title, fileName && ` · ${fileName}`),
      [found.detail, ...found.notes].map((line) => h("p", {}, line)),
    ),
    ...found.matches.slice(0, SHOWN).map((/** @type {any} */ one) => match(shell, one)),
    found.total > SHOWN &&
      h(
        "p",
        { class: "muted" },
        text("console.trace.more_matches", { count: found.total - SHOWN }),
      ),
  ];
}

/** @param {Shell} shell @param {any} one */
function match({ me }, one) {
  const line = (/** @type {unknown[]} */ ...parts) => h("p", {}, parts.filter(Boolean).join(" · "));
  const downloads = one.downloads.map((/** @type {any} */ got) =>
    line(got.account_name, time(got.at), got.ip),
  );
  const story =
    me.permissions.includes("exportgate:audit") &&
    h("a", { href: `#/audit/${one.task_id}` }, text("console.label.timeline"));
  return h(
    "article",
    { class: "card" },
    h("header", {}, h("h3", {}, `${one.file_name} · ${rows(one.row_count)}`), story),
    facts([
      [
        text("console.trace.evidence"),
        one.evidence.map((/** @type {any} */ evidence) => line(evidence.detail)),
      ],
      [
        text("console.trace.requested"),
        line(
          `${one.account.name} (${one.account.id})`,
          time(one.requested_at),
          one.requested_from,
          one.reason,
        ),
      ],
      [
        text("console.trace.approved"),
        one.approval && line(one.approval.name, time(one.approval.at), one.approval.comment),
      ],
      [
        text("console.trace.downloaded"),
        downloads.length ? downloads : text("console.trace.never"),
      ],
      [text("console.label.filters"), describeFilters(one.filters, me.scenes[one.scene])],
    ]),
  );
}
