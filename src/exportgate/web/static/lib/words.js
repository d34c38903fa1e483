/** Text, numbers and times in the page's language. */

import catalogues from "../catalogues.js";

/** @typedef {string | number | (string | number)[]} Parameter */

/** A doubled brace, `{name}` or `{name:style}`, as in Python's `str.format`. */
const PLACEHOLDER = /\{\{|\}\}|\{(\w+)(?::(\w+))?\}/g;

/** @type {Element} */
let languageSource = document.documentElement;

/** @param {Element} element Its `lang`, or the nearest around it, then counts for all texts. */
export function followLanguageOf(element) {
  languageSource = element;
}

export function language() {
  const nearest = languageSource.closest("[lang]")?.getAttribute("lang");
  const tag = nearest || document.documentElement.lang || navigator.language;
  return tag.toLowerCase().startsWith("zh") ? "zh" : "en";
}

/**
 * Render an entry of i18n/locales, by the same rules as `Message` in i18n/message.py.
 * Numbers are written as the language does it, so pass an id as a string.
 * @param {string} code
 * @param {Record<string, Parameter>} parameters `count` chooses between singular and plural.
 * @returns {string}
 */
export function text(code, parameters = {}) {
  const forms = catalogues[language()][code];
  if (!forms) return code;
  const form = parameters.count === 1 ? forms[0] : forms[forms.length - 1];
  return form.replace(PLACEHOLDER, (match, name, style) => {
    if (!name) return match[0];
    return formatParameter(parameters[name] ?? match, style);
  });
}

/**
 * @param {Parameter} value
 * @param {string} [style]
 * @returns {string}
 */
function formatParameter(value, style) {
  if (Array.isArray(value)) {
    const separator = text(`separator.${style ?? "list"}`);
    return value.map((item) => formatParameter(item)).join(separator);
  }
  if (typeof value === "string") return value;
  if (style === "percent") return value.toLocaleString(language(), { style: "percent" });
  return number(value);
}

/**
 * The name of a value from the API, such as a status. It is the entry `<group>.<value>`.
 * A value without an entry is shown as it is: an old audit event may hold one.
 * @param {string} group
 * @param {string} value
 */
export function nameOf(group, value) {
  const code = `${group}.${value}`;
  return code in catalogues[language()] ? text(code) : value;
}

/**
 * The name of every value in a group, by value.
 * @param {string} group
 */
export function namesOf(group) {
  const prefix = `${group}.`;
  const codes = Object.keys(catalogues[language()]).filter((code) => code.startsWith(prefix));
  return Object.fromEntries(codes.map((code) => [code.slice(prefix.length), text(code)]));
}

/**
 * A text that no catalogue has, like `Message.literal`. It is for a host's `extension.js`.
 * @param {string} en
 * @param {string} zh
 */
export const t = (en, zh) => (language() === "zh" ? zh : en);

/** @param {number} value */
export const number = (value) => value.toLocaleString(language());

/** @param {number} count */
export const rows = (count) => text("console.rows", { count });

/** @type {string | undefined} */
let timeZone;

/** @param {string} zone The deployment's time zone, so that pages agree with files. */
export function showTimesIn(zone) {
  timeZone = zone;
}

/**
 * Swedish writes times in the order of ISO 8601: "2026-03-01 12:00:00".
 * On a host's page, times are in the browser's zone. Files may have another, so it is named.
 * @param {string} instant
 */
export function time(instant) {
  const timeZoneName = timeZone ? undefined : "shortOffset";
  return new Date(instant).toLocaleString("sv", { timeZone, timeZoneName });
}

/** @param {string} instant */
export const day = (instant) => new Date(instant).toLocaleDateString("sv", { timeZone });

/** @param {string} instant */
export function timeLeft(instant) {
  const minutes = Math.max(1, Math.round((Date.parse(instant) - Date.now()) / 60_000));
  if (minutes < 90) return text("console.minutes_left", { count: minutes });
  return text("console.hours_left", { count: Math.round(minutes / 60) });
}

/** @param {string} status */
export const statusName = (status) => nameOf("console.status", status);
