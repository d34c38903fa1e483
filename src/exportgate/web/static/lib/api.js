/** The HTTP API, and the shapes of its answers. */

import { language, text } from "./words.js";

/**
 * @typedef {{key: string, label: string}} Field
 * @typedef {{fields: Field[], plain_fields?: Field[]}} Offer
 * @typedef {{name: string, label: string, type: string, many: boolean, required: boolean, choices: {value: unknown, label: string}[] | null}} Filter
 * @typedef {{scene: string, label: string, filters: Filter[]}} Scene
 * @typedef {{guard: string, code: string, detail: string}} Guard
 * @typedef {{id: string, name: string}} Person
 * @typedef {Record<string, string>} Headers
 *
 * @typedef {object} Task
 * @property {string} id
 * @property {string} scene
 * @property {string} status
 * @property {number} progress
 * @property {number | null} row_count
 * @property {number | null} approved_rows
 * @property {boolean} shrank
 * @property {string | null} read_at
 * @property {string} file_name
 * @property {string} created_at
 * @property {string | null} expires_at
 * @property {string | null} reason
 * @property {boolean} encrypted
 * @property {Record<string, unknown>} filters
 * @property {string[]} columns
 * @property {Guard[]} guards
 * @property {Person} requester
 * @property {{name: string, comment: string | null} | null} decision
 * @property {{code: string, detail: string} | null} error
 */

export class Problem extends Error {
  /** @param {number} status @param {any} body */
  constructor(status, body) {
    super(body?.detail ?? text("console.unreachable"));
    this.status = status;
    this.body = body ?? {};
  }
}

export class Api {
  /** Found from this module's own address, so it is right under any path prefix. */
  base = new URL("../../api/admin/", import.meta.url);

  /** @param {() => Headers | Promise<Headers>} headers @param {() => void} loggedOut */
  constructor(headers, loggedOut = () => {}) {
    this.headers = headers;
    this.loggedOut = loggedOut;
  }

  /** @param {string} path @param {Record<string, unknown>} query */
  get(path, query = {}) {
    const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
    return this.send(
      "GET",
      `${path}?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}`,
    );
  }

  /** @param {string} path @param {unknown} [body] @param {Headers} [more] */
  post(path, body, more) {
    return this.send("POST", path, body, more);
  }

  /**
   * @param {string} method @param {string} path @param {unknown} [body] @param {Headers} [more]
   * @returns {Promise<any>}
   */
  async send(method, path, body, more = {}) {
    return (await this.exchange(method, path, body, more)).answer;
  }

  /**
   * As `send`, with the answer's ETag.
   * @param {string} method @param {string} path @param {unknown} [body] @param {Headers} [more]
   * @returns {Promise<{answer: any, tag: string}>}
   */
  async exchange(method, path, body, more = {}) {
    const asJson = body !== undefined && !(body instanceof FormData);
    const headers = { "Accept-Language": language(), ...(await this.headers()), ...more };
    const response = await fetch(new URL(path, this.base), {
      method,
      headers: asJson ? { ...headers, "Content-Type": "application/json" } : headers,
      body: asJson ? JSON.stringify(body) : body,
    }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.ok) return { answer, tag: response.headers.get("ETag") ?? "" };
    if (answer?.code === "unauthenticated") this.loggedOut();
    throw new Problem(response?.status ?? 0, answer);
  }

  /** The browser fetches the file itself, with the ticket's cookie. @param {Task} task */
  async download(task) {
    save(new URL((await this.post(`export-tasks/${task.id}/download-ticket`)).url, this.base).href);
  }
}

/** @param {string} href */
export function save(href) {
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}

/** @param {Task} task */
export const isUnfinished = (task) =>
  ["awaiting_approval", "pending", "processing"].includes(task.status);

/** @param {number} milliseconds @returns {Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
