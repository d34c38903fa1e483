/** The form that asks for a schedule. A dialog then takes the file's format, and the step-up. */

import { choicesForm } from "../flow/choices.js";
import { sendGuarded } from "../flow/request.js";
import { stepUpForm } from "../flow/step-up.js";
import { filterSummary } from "../flow/summary.js";
import { goTo } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { describeFilters, filterFields, valuesOf } from "../lib/filters.js";
import { actions, attempt, card, facts, field, load, select, submitButton } from "../lib/parts.js";
import { takesDay } from "../lib/relative-days.js";
import { timetableFields, timetableInWords } from "../lib/timetable.js";
import { requireValid } from "../lib/validity.js";
import { text } from "../lib/words.js";
import { FormDialog, fieldsAndFormats } from "./form-dialog.js";

/** @import { Shell } from "../console.js" */
/** @import { Choices } from "../flow/choices.js" */
/** @import { Api } from "../lib/api.js" */
/** @import { Destination, Scene, Schedule, ScheduleBody } from "../lib/types.js" */
/** @typedef {Partial<Schedule>} Start A saved export, an earlier schedule, or nothing. */

/** As in schedules/requests.py. */
const MAX_DAYS = 90;
const DAY_MS = 86_400_000;

/**
 * @param {Shell} shell
 * @param {Start} start
 */
export function scheduleForm(shell, start) {
  const { scenes } = shell;
  if (start.scene && !scenes.some(({ scene }) => scene === start.scene)) {
    throw new Error(text("console.schedule_form.scene_gone"));
  }
  const setup = h("div", { class: "stack" });
  const sceneChoice = select(
    scenes.map(({ scene, label }) => [scene, label]),
    { change: showSetup },
  );

  function showSetup() {
    const scene = scenes[sceneChoice.selectedIndex];
    load(setup, () => sceneForms(shell, scene, scene.scene === start.scene ? start : {}));
  }

  if (start.scene) sceneChoice.value = start.scene;
  showSetup();
  const sceneField = h("div", { class: "grid" }, field(text("console.exports.scene"), sceneChoice));
  return card(text("console.schedules.new"), sceneField, setup);
}

/**
 * @param {Shell} shell
 * @param {Scene} scene
 * @param {Start} start
 */
async function sceneForms({ api, session }, scene, start) {
  const { granted, formats } = await fieldsAndFormats(api, scene.scene);
  const destinations = await api.get("export-destinations", { scene: scene.scene });
  const filters = filtersForm(api, scene, start.filters ?? {});
  const terms = termsFields(start, destinations.items, session.config.timezone);
  const dialog = new FormDialog(text("console.schedules.new"));
  const outlet = h("div");

  async function review() {
    const query = { filters: filters.values(), order: start.order };
    requireValid(form);
    const request = { scene: scene.scene, query };
    const chosenTerms = terms.values();
    /** @param {Choices} choices */
    const ask = (choices) => askFor(api, { ...request, ...chosenTerms, ...choices }, dialog);
    /** @param {Choices} choices */
    const preview = async (choices) => {
      const once = await api.post("export-previews", { ...request, ...choices });
      return { ...once, needs_step_up: true, needs_approval: true };
    };
    const above = [terms.summary(), filterSummary(query.filters, scene, { api })];
    const initial = { ...start.options, format: start.format };
    const submitLabel = text("console.schedule_form.ask");
    dialog.show(choicesForm(granted, formats, ask, { above, preview, submitLabel, initial }));
  }

  const buttons = actions(
    h("a", { class: "button", href: "#/schedules" }, text("console.schedule_form.back")),
    submitButton(text("console.schedule_form.continue")),
  );
  const form = h("form", { novalidate: true, submit: attempt(outlet, review) });
  fill(form, terms.elements, outlet, buttons);
  return [scene.filters.length > 0 && filters.element, form, dialog.element];
}

/**
 * @param {Api} api
 * @param {Scene} scene
 * @param {Record<string, unknown>} start
 */
function filtersForm(api, scene, start) {
  // A program may have saved a filter that no box can hold. Dropping it would export more rows.
  const withoutBox = Object.entries(start).filter(([name, value]) => {
    const isEmptyList = Array.isArray(value) && value.length === 0;
    return isEmptyList || !scene.filters.some((filter) => filter.name === name);
  });
  const kept = Object.fromEntries(withoutBox);
  const hint = h("p", { class: "muted" }, text("console.schedule_form.days_hint"));
  const element = h(
    "form",
    { submit: (/** @type {Event} */ event) => event.preventDefault() },
    h("h3", {}, text("console.label.filters")),
    filterFields(scene, { api, values: start, relativeDays: true }),
    withoutBox.length > 0 && describeFilters(kept, scene),
    scene.filters.some(takesDay) && hint,
  );
  return { element, values: () => ({ ...kept, ...valuesOf(element) }) };
}

/**
 * @param {Start} start
 * @param {Destination[]} destinations
 * @param {string} ownZone The deployment's.
 */
function termsFields(start, destinations, ownZone) {
  const timetable = timetableFields(start.cron);
  const zone = zoneChoice(ownZone, start.timezone);
  const destination = destinationChoice(destinations, start);
  const name = h("input", { maxlength: 100, value: start.name, autocomplete: "off" });
  const placeholder = text("console.schedule_form.ceiling_default");
  const ceiling = h("input", { type: "number", min: 1, placeholder, value: start.max_rows });
  const days = h("input", { type: "number", min: 1, max: MAX_DAYS, required: true });
  days.value = String(daysOf(start));
  const reason = h("textarea", { rows: 2, maxlength: 1000, required: true }, start.reason);

  const values = () => ({
    cron: timetable.cron(),
    timezone: zone.value || undefined,
    destination: destination.value || undefined,
    name: name.value.trim() || undefined,
    max_rows: ceiling.value ? Number(ceiling.value) : undefined,
    days: Number(days.value),
    reason: reason.value,
  });
  const summary = () =>
    facts([
      [text("console.schedules.when"), timetableInWords(timetable.cron(), zone.value || ownZone)],
      [text("console.schedules.destination"), destination.selectedOptions[0].text],
    ]);
  const zoneField = field(text("console.schedule_form.zone"), zone);
  const limits = [
    field(text("console.schedules.destination"), destination),
    field(text("console.schedules.ceiling"), ceiling),
    field(text("console.schedule_form.days"), days),
    field(text("console.saved.name"), name),
  ];
  const elements = [
    h("h3", {}, text("console.schedules.when")),
    h("div", { class: "grid wide" }, timetable.fields, zoneField),
    h("h3", {}, text("console.schedule_form.terms")),
    h("div", { class: "grid wide" }, limits),
    h("p", { class: "muted" }, text("console.schedule_form.ceiling_hint")),
    field(text("console.step_up.reason"), reason),
  ];
  return { elements, values, summary };
}

/** @param {Start} start */
function daysOf({ created_at, ends_at }) {
  if (!created_at || !ends_at) return MAX_DAYS;
  return Math.round((Date.parse(ends_at) - Date.parse(created_at)) / DAY_MS);
}

/**
 * The deployment's zone has the empty value, which is not sent.
 * @param {string} ownZone
 * @param {string} start
 */
function zoneChoice(ownZone, start = ownZone) {
  const others = new Set([start, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  others.delete(ownZone);
  const choice = select([...others].map((zone) => [zone, zone]));
  const label = text("console.schedule_form.own_zone", { zone: ownZone });
  choice.prepend(h("option", { value: "" }, label));
  choice.value = start === ownZone ? "" : start;
  return choice;
}

/**
 * @param {Destination[]} destinations
 * @param {Start} start Its destination stays chosen even if it is gone. The server then says so.
 */
function destinationChoice(destinations, { destination }) {
  const labels = new Map([["", text("console.schedule_form.link")]]);
  if (destination) labels.set(destination.name, destination.label);
  for (const { name, label } of destinations) labels.set(name, label);
  const choice = select([...labels]);
  choice.value = destination?.name ?? "";
  return choice;
}

/**
 * Send the request, with its step-up, and then show the schedule.
 * @param {Api} api
 * @param {ScheduleBody} body
 * @param {FormDialog} dialog
 */
async function askFor(api, body, dialog) {
  const newest = async () => (await api.get("export-schedules", { limit: 1 })).items.at(0);
  const before = await newest();
  let isAnswerLost = false;

  /** @param {import("../lib/api.js").Headers} headers */
  async function post(headers) {
    // The route takes no idempotency key, so look whether the last attempt was stored.
    const stored = isAnswerLost && (await newest());
    const isAlike = stored && stored.scene === body.scene && stored.cron === body.cron;
    if (isAlike && stored.id !== before?.id) return stored;
    return api.post("export-schedules", body, headers);
  }

  /** @type {import("../flow/step-up.js").Send} */
  async function send(_, proof) {
    const answer = await sendGuarded(body, proof, post).catch((error) => {
      isAnswerLost = true;
      throw error;
    });
    if ("challenge" in answer) return answer.challenge;
    if (dialog.element.isConnected) goTo(`#/schedules/${answer.accepted.id}`);
    return null;
  }

  const challenge = await send("");
  if (challenge) dialog.show(stepUpForm({ api, challenge, send, takesReason: false }));
}
