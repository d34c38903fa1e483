/** Refuses a form that has invalid input, with a message beside each such box. */

import { h } from "./dom.js";
import { text } from "./words.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Box */

class InvalidInput extends Error {}

/**
 * Call it before reading a form. A browser gives an empty value for a day that does not exist, and
 * an empty filter means all rows.
 * @param {HTMLFormElement} form
 * @throws {InvalidInput}
 */
export function requireValid(form) {
  const boxes = /** @type {Box[]} */ ([...form.querySelectorAll("input, select, textarea")]);
  boxes.forEach(removeMessage);
  const invalid = boxes.filter((box) => !box.disabled && !box.validity.valid);
  if (invalid.length === 0) return;
  invalid.forEach(showMessage);
  form.closest("details")?.setAttribute("open", "");
  invalid[0].focus();
  const labels = invalid.map((box) => box.labels?.[0]?.firstChild?.textContent ?? box.name);
  throw new InvalidInput(text("console.filters.fix_first", { labels }));
}

/**
 * Call `action` when the form is submitted, unless it has invalid input.
 * @param {HTMLFormElement} form
 * @param {() => void} action
 */
export function onValidSubmit(form, action) {
  form.noValidate = true; // The browser's own message is not in the page's language, and fades.
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    try {
      requireValid(form);
    } catch (error) {
      if (error instanceof InvalidInput) return;
      throw error;
    }
    action();
  });
}

/** @param {Box} box */
function showMessage(box) {
  box.setAttribute("aria-invalid", "true");
  box.after(h("small", { class: "bad-text", role: "alert" }, faultOf(box)));
  // Emptying a half-filled date box fires no input event, since its value stays empty.
  for (const type of ["input", "change", "keyup"]) box.addEventListener(type, removeIfFixed);
}

/** @param {Event} event */
function removeIfFixed(event) {
  const box = /** @type {Box} */ (event.currentTarget);
  if (box.validity.valid) removeMessage(box);
}

/** @param {Box} box */
function removeMessage(box) {
  if (!box.hasAttribute("aria-invalid")) return;
  box.removeAttribute("aria-invalid");
  box.nextElementSibling?.remove();
}

/** @param {Box} box */
function faultOf(box) {
  const { badInput, valueMissing } = box.validity;
  if (badInput && box.type === "date") return text("console.filters.bad_day");
  if (badInput && box.type === "datetime-local") return text("console.filters.bad_time");
  if (valueMissing) return text("console.filters.required");
  return box.validationMessage;
}
