/** The names of a filter's ids. Each one that is read counts towards the account's list budget. */

/** @import { Api } from "./api.js" */
/** @import { Filter, Option, Scene } from "./types.js" */

/**
 * @typedef {object} NameSource
 * @property {Api} api
 * @property {`export-${"approvals" | "schedules"}/${string}`} [approvalOf]
 *   The path of a waiting task or schedule. The names are then its requester's.
 */

/** The API names no more ids in one request. */
const MAX_IDS = 20;

/**
 * The answers so far. A login loads its scenes anew, so it never gets another account's names.
 * @type {WeakMap<Scene, Map<string, Promise<unknown>>>}
 */
const answers = new WeakMap();

/**
 * The names of some ids, by id. One that has no name for this account is left out.
 * It never fails: an id without its name is still true.
 * @param {NameSource} source
 * @param {Scene} scene
 * @param {Filter} filter
 * @param {unknown[]} ids
 * @returns {Promise<Map<string, string>>}
 */
export async function namesOfIds({ api, approvalOf }, scene, filter, ids) {
  const body = { scene: scene.scene, filter: filter.name, values: ids.slice(0, MAX_IDS) };

  /** @returns {Promise<Option[]>} */
  async function read() {
    if (approvalOf) {
      const ask = () => api.get(`${approvalOf}/filter-names`);
      return (await once(scene, approvalOf, ask))[filter.name] ?? [];
    }
    const ask = () => api.post("export-filter-options", body);
    return (await once(scene, JSON.stringify(body), ask)).items;
  }

  const options = await read().catch(() => []);
  return new Map(options.map(({ value, label }) => [value, label]));
}

/**
 * @template Answer
 * @param {Scene} scene
 * @param {string} question
 * @param {() => Promise<Answer>} ask It is called again only after it has failed.
 */
function once(scene, question, ask) {
  const known = answers.get(scene) ?? new Map();
  answers.set(scene, known);
  if (!known.has(question)) {
    const answer = ask();
    known.set(question, answer);
    answer.catch(() => known.delete(question));
  }
  return /** @type {Promise<Answer>} */ (known.get(question));
}
