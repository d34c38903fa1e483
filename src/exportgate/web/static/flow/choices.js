/** The first step of an export: its columns are shown, and its format and options are chosen. */

import { h } from "../lib/dom.js";
import { actions, attempt, chips, tick } from "../lib/parts.js";
import { text } from "../lib/words.js";

/** @import { ExportBody, Fields, Format } from "../lib/types.js" */
/** @typedef {Omit<ExportBody, "scene" | "query" | "reason">} Choices */

/** A member of the request that is named `<format>_…` applies to that format only. */
const PROFILE_MEMBER = "csv_profile";

/**
 * The columns cannot be chosen: they follow from the account's roles.
 * @param {Fields} granted
 * @param {Format[]} formats The first is the one to suggest.
 * @param {(choices: Choices) => Promise<unknown>} start
 */
export function choicesForm({ fields, plain_fields = [] }, formats, start) {
  const outlet = h("div");
  const radios = formats.map(({ name }, index) =>
    h("input", { type: "radio", name: "format", value: name, checked: index === 0 }),
  );
  const encrypt = h("input", { type: "checkbox" });
  const plain = h("input", { type: "checkbox" });
  const raw = h("input", { type: "checkbox" });
  const rawOption = tick(raw, text("console.choices.raw_csv"));

  const chosenFormat = () => radios.find((radio) => radio.checked)?.value ?? "";
  const hasProfile = () => PROFILE_MEMBER.startsWith(`${chosenFormat()}_`);

  function showOptions() {
    rawOption.hidden = !hasProfile();
  }

  function choices() {
    // An option that is not ticked is left out, so that the server's policy decides.
    const chosen = /** @type {Choices} */ ({ format: chosenFormat() });
    if (hasProfile() && raw.checked) chosen[PROFILE_MEMBER] = "raw";
    if (encrypt.checked) chosen.encrypt = true;
    if (plain.checked) chosen.plain = true;
    return chosen;
  }

  const columns = h(
    "div",
    {},
    h("h3", {}, text("console.choices.columns", { count: fields.length })),
    chips(fields.map((field) => field.label)),
  );
  const maskedLabels = plain_fields.map((field) => field.label);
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
    rawOption,
  );
  const submit = h("button", { class: "primary", autofocus: true }, text("console.choices.start"));

  showOptions();
  return h(
    "form",
    { submit: attempt(outlet, () => start(choices())), change: showOptions },
    columns,
    plain_fields.length > 0 && plainOption,
    formatChoice,
    moreOptions,
    outlet,
    actions(submit),
  );
}
