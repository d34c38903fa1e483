/** The first step of an export: what it will hold, and in which format. There is no choice of columns. */

import { h } from "../lib/dom.js";
import { attempt, chips, tick } from "../lib/parts.js";
import { t } from "../lib/words.js";

/** @param {import("../lib/api.js").Offer} offer @param {(choices: object) => Promise<unknown>} start */
export function choicesForm({ fields, plain_fields = [] }, start) {
  const outlet = h("div");
  const [xlsx, csv] = [true, false].map((checked) =>
    h("input", { type: "radio", name: "format", checked }),
  );
  const [encrypt, raw, plain] = [0, 1, 2].map(() => h("input", { type: "checkbox" }));
  const forPrograms = tick(raw, t("Plain CSV, for programs", "纯 CSV（供程序读取）"));
  const unmasked = plain_fields.map((field) => field.label).join(t(", ", "、"));
  const change = () => forPrograms.toggleAttribute("hidden", !csv.checked);
  const submit = attempt(outlet, () =>
    start({
      format: csv.checked ? "csv" : "xlsx",
      csv_profile: csv.checked && raw.checked ? "raw" : "excel",
      encrypt: encrypt.checked || undefined,
      plain: plain.checked || undefined,
    }),
  );
  change();
  return h(
    "form",
    { submit, change },
    h(
      "div",
      {},
      h(
        "h3",
        {},
        t(`Columns that will be exported (${fields.length})`, `将导出的列（${fields.length}）`),
      ),
      chips(fields.map((field) => field.label)),
    ),
    plain_fields.length > 0 &&
      tick(plain, t(`Without masks: ${unmasked}`, `导出明文：${unmasked}`)),
    h(
      "fieldset",
      { class: "row" },
      h("legend", {}, t("Format", "格式")),
      tick(xlsx, "Excel (XLSX)"),
      tick(csv, "CSV"),
    ),
    h(
      "details",
      {},
      h("summary", {}, t("More options", "更多选项")),
      tick(encrypt, t("Encrypt, and send me the password", "加密文件，并将密码发给我")),
      forPrograms,
    ),
    outlet,
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary", autofocus: true }, t("Start export", "开始导出")),
    ),
  );
}
