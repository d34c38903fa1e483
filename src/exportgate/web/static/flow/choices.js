/** The first step of an export: it is summed up, and its format and options are chosen. */

import { fill, h } from "../lib/dom.js";
import { actions, attempt, field, select, tick } from "../lib/parts.js";
import { text } from "../lib/words.js";
import { separators } from "./options.js";
import { PreviewPanel } from "./summary.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { ExportBody, Fields, Format, Preview } from "../lib/types.js" */
/** @typedef {Omit<ExportBody, "scene" | "query" | "reason">} Choices */

/**
 * The columns follow from the account's roles. Some scenes let people leave some out.
 * @param {Fields} granted
 * @param {Format[]} formats The first is the one to suggest.
 * @param {(choices: Choices) => Promise<unknown>} start
 * @param {object} options
 * @param {Child | Child[]} [options.above] Shown first, such as the filters or more boxes.
 * @param {(choices: Choices) => Promise<Preview>} [options.preview] Asked when a choice changes.
 * @param {string} [options.submitLabel]
 * @param {Record<string, unknown>} [options.initial] The format and options to start with.
 */
export function choicesForm(granted, formats, start, options = {}) {
  const { above, preview, submitLabel, initial = {} } = options;
  const { fields, plain_fields = [] } = granted;
  const outlet = h("div");
  const panel = new PreviewPanel(outlet);
  const suggested = formats.find(({ name }) => name === initial.format) ?? formats[0];
  const radios = formats.map(({ name }) =>
    h("input", { type: "radio", name: "format", value: name, checked: name === suggested.name }),
  );
  const encrypt = h("input", { type: "checkbox", checked: initial.encrypt === true });
  const isPlain = initial.plain === true && plain_fields.length > 0;
  const plain = h("input", { type: "checkbox", checked: isPlain });
  const csv = csvOptions(initial);
  const kept = fieldChoice(granted, [initial.omit ?? []].flat());
  let shownChoices = "";

  /** An option at its default is left out, so that the server's policy decides. */
  function choices() {
    const format = radios.find((radio) => radio.checked)?.value ?? "";
    const chosen = /** @type {Choices} */ ({ format });
    if (format === "csv") Object.assign(chosen, csv.members());
    if (encrypt.checked) chosen.encrypt = true;
    if (plain.checked) chosen.plain = true;
    if (kept.omitted().length > 0) Object.assign(chosen, { omit: kept.omitted() });
    return chosen;
  }

  function showChoices() {
    const chosen = choices();
    if (JSON.stringify(chosen) === shownChoices) return;
    shownChoices = JSON.stringify(chosen);
    csv.element.hidden = chosen.format !== "csv";
    fill(outlet);
    const omitted = kept.omitted();
    const labels = fields.filter(({ key }) => !omitted.includes(key)).map(({ label }) => label);
    panel.show(labels, preview && (() => preview(chosen)));
  }

  const maskedLabels = plain_fields.map((one) => one.label);
  const plainOption = tick(plain, text("console.choices.without_masks", { fields: maskedLabels }));
  const formatChoice = h(
    "fieldset",
    { class: "row" },
    h("legend", {}, text("console.choices.format")),
    formats.map(({ label }, index) => tick(radios[index], label)),
  );
  const moreOptions = h(
    "details",
    {},
    h("summary", {}, text("console.choices.more_options")),
    tick(encrypt, text("console.choices.encrypt")),
    csv.element,
  );
  const label = submitLabel ?? text("console.choices.start");
  const submit = h("button", { class: "primary", autofocus: true }, label);

  showChoices();
  return h(
    "form",
    { submit: attempt(outlet, () => start(choices())), change: showChoices },
    above,
    panel.element,
    kept.element,
    plain_fields.length > 0 && plainOption,
    formatChoice,
    moreOptions,
    outlet,
    actions(submit),
  );
}

/** @param {Record<string, unknown>} initial */
function csvOptions({ csv_profile, csv_separator = "," }) {
  const raw = h("input", { type: "checkbox", checked: csv_profile === "raw" });
  const separator = select([...separators()]);
  separator.value = String(csv_separator);

  function members() {
    /** @type {Record<string, string>} */
    const chosen = {};
    if (raw.checked) chosen.csv_profile = "raw";
    if (separator.value !== ",") chosen.csv_separator = separator.value;
    return chosen;
  }

  const rawOption = tick(raw, text("console.choices.raw_csv"));
  const element = h("div", {}, rawOption, field(text("console.choices.separator"), separator));
  return { element, members };
}

/**
 * @param {Fields & {can_omit?: boolean}} granted
 * @param {unknown[]} omitAtFirst
 */
function fieldChoice({ fields, can_omit }, omitAtFirst) {
  const boxes = fields.map(({ key }) =>
    h("input", { type: "checkbox", value: key, checked: !(can_omit && omitAtFirst.includes(key)) }),
  );
  const omitted = () => boxes.filter((box) => !box.checked).map((box) => box.value);
  if (!can_omit) return { element: null, omitted };

  /** A file needs a column, so the last tick stays. */
  function keepOne() {
    const isLast = omitted().length === boxes.length - 1;
    for (const box of boxes) box.disabled = isLast && box.checked;
  }

  keepOne();
  const ticks = fields.map(({ label }, index) => tick(boxes[index], label));
  const element = h(
    "details",
    { change: keepOne },
    h("summary", {}, text("console.choices.choose_fields")),
    h("div", { class: "row" }, ticks),
  );
  return { element, omitted };
}
