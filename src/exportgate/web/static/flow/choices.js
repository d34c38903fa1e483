/** The first step of an export: what it will hold, and in which format. There is no choice of columns. */

import { h } from "../lib/dom.js";
import { attempt, chips, tick } from "../lib/parts.js";
import { t } from "../lib/words.js";

/** @param {import("../lib/api.js").Field[]} fields @param {(choices: object) => Promise<unknown>} start */
export function choicesForm(fields, start) {
  const outlet = h("div");
  const [xlsx, csv] = [true, false].map((checked) => h("input", { type: "radio", name: "format", checked }));
  const [encrypt, raw] = [0, 1].map(() => h("input", { type: "checkbox" }));
  const forPrograms = tick(raw, t("Plain CSV, for programs", "纯 CSV（供程序读取）"));
  const change = () => forPrograms.toggleAttribute("hidden", !csv.checked);
  const submit = attempt(outlet, () =>
    start({
      format: csv.checked ? "csv" : "xlsx",
      csv_profile: csv.checked && raw.checked ? "raw" : "excel",
      encrypt: encrypt.checked || undefined,
    }),
  );
  change();
  return h(
    "form",
    { submit, change },
    h(
      "div",
      {},
      h("h3", {}, t(`Columns that will be exported (${fields.length})`, `将导出的列（${fields.length}）`)),
      chips(fields.map((field) => field.label)),
    ),
    h("fieldset", { class: "row" }, h("legend", {}, t("Format", "格式")), tick(xlsx, "Excel (XLSX)"), tick(csv, "CSV")),
    h(
      "details",
      {},
      h("summary", {}, t("More options", "更多选项")),
      tick(encrypt, t("Encrypt, and send me the password", "加密文件，并将密码发给我")),
      forPrograms,
    ),
    outlet,
    h("div", { class: "actions" }, h("button", { class: "primary", autofocus: true }, t("Start export", "开始导出"))),
  );
}
