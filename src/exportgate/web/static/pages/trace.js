import { fill, h } from "../lib/dom.js";
import { describeFilters } from "../lib/filters.js";
import { facts, field, load, select } from "../lib/parts.js";
import { number, rows, t, time } from "../lib/words.js";

/** @typedef {import("../console.js").Shell} Shell */

const SHOWN = 10;

/** @param {Shell} shell */
export async function tracePage(shell) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const text = h("textarea", { rows: 4, required: true, spellcheck: "false" });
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
    h(
      "strong",
      {},
      t("Drop the leaked file here, or choose it", "将泄露的文件拖到这里，或点击选择"),
    ),
    h(
      "span",
      { class: "muted" },
      t("XLSX or CSV, up to 200 MB. It is not kept.", "XLSX 或 CSV，最大 200 MB，不会被保存。"),
    ),
  ];
  const zone = h(
    "label",
    { class: "drop", dragover: over, dragleave: over, drop: over },
    invitation,
    picker,
  );
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (text.value.trim()) ask("text", text.value);
  };
  const pasted = h(
    "form",
    { submit },
    field(t("Or paste rows, a SHA-256 or a trace code", "或粘贴数据行、SHA-256 或追踪码"), text),
    h("div", { class: "actions" }, h("button", { class: "primary" }, t("Trace", "开始溯源"))),
  );
  return [
    h(
      "section",
      { class: "card halves" },
      h(
        "div",
        { class: "stack" },
        zone,
        field(t("A CSV file's encoding", "CSV 文件编码"), encoding),
      ),
      pasted,
    ),
    fill(result),
  ];
}

/** @param {Shell} shell @param {any} found @param {string} [fileName] */
function answer(shell, found, fileName) {
  /** @type {Record<string, [string, string]>} */
  const verdicts = {
    exact_file: ["good", t("The very file", "原始文件")],
    marked: ["good", t("Source found", "已确定来源")],
    candidates: ["warn", t("Candidates only", "仅有候选")],
    conflict: ["bad", t("Conflicting evidence", "证据冲突")],
    no_match: ["", t("No match", "未找到来源")],
  };
  const [tone, title] = verdicts[found.verdict];
  const more = number(found.total - SHOWN);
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
        t(
          `And ${more} more; exportgate trace --json lists them.`,
          `另有 ${more} 个，可用 exportgate trace --json 列出。`,
        ),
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
    h("a", { href: `#/audit/${one.task_id}` }, t("Timeline", "时间线"));
  return h(
    "article",
    { class: "card" },
    h("header", {}, h("h3", {}, `${one.file_name} · ${rows(one.row_count)}`), story),
    facts([
      [
        t("Evidence", "证据"),
        one.evidence.map((/** @type {any} */ evidence) => line(evidence.detail)),
      ],
      [
        t("Requested", "申请"),
        line(
          `${one.account.name} (${one.account.id})`,
          time(one.requested_at),
          one.requested_from,
          one.reason,
        ),
      ],
      [
        t("Approved", "审批"),
        one.approval && line(one.approval.name, time(one.approval.at), one.approval.comment),
      ],
      [t("Downloaded", "下载"), downloads.length ? downloads : t("Never", "从未下载")],
      [t("Filters", "筛选条件"), describeFilters(one.filters, me.scenes[one.scene])],
    ]),
  );
}
