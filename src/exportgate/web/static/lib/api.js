/** The client of the HTTP API. */

import { language, text } from "./words.js";

/** @import { Answer, Body, Method, ProblemBody, Task } from "./types.js" */
/** @typedef {Record<string, string>} Headers */

/** @param {Partial<ProblemBody> | null} body */
function messageOf(body) {
  // The API's own text tells a program how to send its token.
  if (body?.code === "unauthenticated") return text("console.login.ended");
  return body?.detail ?? text("console.unreachable");
}

/** A refusal by the API. Its status is 0 if no answer came. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {Partial<ProblemBody> | null} body
   */
  constructor(status, body) {
    super(messageOf(body));
    this.status = status;
    this.body = body ?? {};
  }
}

/** Each refusal of any `Api` in the page is an event here, named by its problem's code. */
export const refusals = new EventTarget();

export class Api {
  /** It is relative to this module's own address, so it is right under any path prefix. */
  base = new URL("../../api/admin/", import.meta.url);

  /** @param {() => Headers | Promise<Headers>} headers Called for each request. */
  constructor(headers) {
    this.headers = headers;
  }

  /**
   * @template {string} Path
   * @param {Path} path
   * @param {Record<string, unknown>} query Empty values are left out.
   * @returns {Promise<Answer<"get", Path>>}
   */
  async get(path, query = {}) {
    const { answer } = await this.#fetch("GET", withQuery(path, query));
    return answer;
  }

  /**
   * @template {string} Path
   * @param {Path} path
   * @param {Body<"post", Path> | FormData} [body]
   * @param {Headers} [moreHeaders]
   * @returns {Promise<Answer<"post", Path>>}
   */
  async post(path, body, moreHeaders) {
    const { answer } = await this.#fetch("POST", path, body, moreHeaders);
    return answer;
  }

  /**
   * Send a request with any method.
   * @template {Uppercase<Method>} Verb
   * @template {string} Path
   * @param {Verb} method
   * @param {Path} path
   * @param {Body<Lowercase<Verb> & Method, Path>} [body]
   * @param {Headers} [moreHeaders]
   * @returns {Promise<Answer<Lowercase<Verb> & Method, Path>>}
   */
  async send(method, path, body, moreHeaders) {
    const { answer } = await this.#fetch(method, path, body, moreHeaders);
    return answer;
  }

  /**
   * Like `send`, but it also gives the answer's ETag.
   * @template {Uppercase<Method>} Verb
   * @template {string} Path
   * @param {Verb} method
   * @param {Path} path
   * @param {Body<Lowercase<Verb> & Method, Path>} [body]
   * @param {Headers} [moreHeaders]
   * @returns {Promise<{answer: Answer<Lowercase<Verb> & Method, Path>, tag: string}>}
   */
  exchange(method, path, body, moreHeaders) {
    return this.#fetch(method, path, body, moreHeaders);
  }

  /**
   * Save a task's file. The browser fetches it, with the cookie that comes with the ticket.
   * For a page on another origin, a browser may refuse that cookie, so the script fetches the file.
   * @param {Task} task
   */
  async download(task) {
    const ticket = await this.post(`export-tasks/${task.id}/download-ticket`);
    if (this.base.origin === location.origin) {
      save(new URL(ticket.url, this.base).href);
    } else {
      await this.saveAnswer(ticket.url, {});
    }
  }

  /**
   * Save the file that a route answers with. Nothing is saved if the answer breaks off.
   * @param {string} path
   * @param {Record<string, unknown>} query
   * @param {FormData} [form] With it, the request is a POST.
   */
  async saveAnswer(path, query, form) {
    const response = await this.#request(form ? "POST" : "GET", withQuery(path, query), form);
    const file = await response.blob().catch(() => null);
    if (!file) throw new Problem(0, null);
    const name = fileNameIn(response.headers.get("Content-Disposition") ?? "");
    const address = URL.createObjectURL(file);
    save(address, name);
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   * @param {Headers} [moreHeaders]
   */
  async #fetch(method, path, body, moreHeaders) {
    const response = await this.#request(method, path, body, moreHeaders);
    const content = await response.text().catch(() => null);
    if (content === null) throw new Problem(0, null); // The answer broke off.
    const answer = parseJson(content);
    return { answer, tag: response.headers.get("ETag") ?? "" };
  }

  /**
   * Throws a `Problem` unless the answer is a success.
   * @param {string} method
   * @param {string} path
   * @param {unknown} [body]
   * @param {Headers} [moreHeaders]
   */
  async #request(method, path, body, moreHeaders = {}) {
    /** @type {Headers} */
    const headers = { "Accept-Language": language(), ...(await this.headers()), ...moreHeaders };
    headers["X-Exportgate"] = "1"; // Without it, the API takes no cookie for a login.
    /** @type {RequestInit} */
    const request = { method, headers, credentials: "include" };
    if (body instanceof FormData) {
      request.body = body;
    } else if (body !== undefined) {
      headers["Content-Type"] = "application/json";
      request.body = JSON.stringify(body);
    }
    const response = await fetch(new URL(path, this.base), request).catch(() => null);
    if (!response) throw new Problem(0, null);
    if (response.ok) return response;
    const answer = await response.json().catch(() => null); // A proxy's error page is not JSON.
    if (answer?.code) refusals.dispatchEvent(new Event(answer.code));
    throw new Problem(response.status, answer);
  }
}

/**
 * @param {string} path
 * @param {Record<string, unknown>} query Empty values are left out.
 */
export function withQuery(path, query) {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null && value !== "") parameters.set(name, String(value));
  }
  return parameters.size > 0 ? `${path}?${parameters}` : path;
}

/** @param {string} content A 204 has none, and a host's own route may answer anything. */
function parseJson(content) {
  try {
    return JSON.parse(content);
  } catch {
    return null;
  }
}

/** @param {string} disposition */
function fileNameIn(disposition) {
  const encoded = disposition.match(/filename\*=UTF-8''([^;]+)/)?.[1];
  return encoded ? decodeURIComponent(encoded) : disposition.match(/filename="(.+?)"/)?.[1];
}

/**
 * Make the browser download an address.
 * @param {string} href
 * @param {string} name Without one, the server's answer names the file.
 */
export function save(href, name = "") {
  const link = document.createElement("a");
  link.href = href;
  link.download = name;
  link.click();
}

/** @param {Task} task */
export const isUnfinished = (task) =>
  ["awaiting_approval", "pending", "processing"].includes(task.status);

/**
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
