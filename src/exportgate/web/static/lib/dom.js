/** Builds elements. A string only becomes a text node or an attribute's value, never markup. */

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 *   A function becomes the listener of the event of that name. False and null are left out.
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, (event) => value(event));
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (value !== false && value != null) {
      element.setAttribute(name, String(value));
    }
  }
  return fill(element, ...children);
}

/**
 * Replace the parent's children. False and null are left out, so `condition && child` works.
 * @template {Element | ShadowRoot} Parent
 * @param {Parent} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const shown = children.flat().filter((child) => child !== false && child != null);
  const nodes = shown.map((child) => (child instanceof Node ? child : String(child)));
  parent.replaceChildren(...nodes);
  return parent;
}
