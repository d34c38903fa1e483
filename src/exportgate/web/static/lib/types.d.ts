/** The API's types, for JSDoc comments. `npm run check` generates "#openapi" from the server. */

import type { components, paths } from "#openapi";

type Schemas = components["schemas"];

export type Account = Schemas["AccountView"];
export type Approval = Schemas["ApprovalView"];
/** Beside these members, an event has those of its type. See docs/audit.md. */
// biome-ignore lint/suspicious/noExplicitAny: OpenAPI does not describe them.
export type AuditEvent = Pick<EventView, "seq" | "integrity" | "display"> & Record<string, any>;
type EventView = Schemas["EventView"];
export type Decision = Schemas["DecisionView"];
export type Delivery = Schemas["DeliveryView"];
export type Destination = Schemas["DestinationView"];
export type ExportBody = Schemas["ExportBody"];
export type ExportQuery = Schemas["ExportQuery"];
export type Fields = Schemas["FieldsView"];
export type Filter = Schemas["FilterView"];
export type Format = Schemas["FormatView"];
export type Grant = Schemas["GrantOut"];
export type GrantChange = Schemas["GrantIn"];
export type Holder = Schemas["HolderView"];
export type InquiryAnswer = Schemas["AnswerView"];
export type LogStatus = Schemas["LogStatus"];
export type Lookup = Schemas["LookupView"];
export type Match = Schemas["MatchView"];
export type Option = Schemas["Option"];
export type Permission = Schemas["Permission"];
export type Preview = Schemas["PreviewView"];
export type RequesterContext = Schemas["RequesterContext"];
export type SavedExport = Schemas["SavedExportView"];
export type Scene = Schemas["SceneView"];
export type SceneAccess = Schemas["SceneAccess"];
export type SceneGrant = Schemas["SceneGrantOut"];
export type Schedule = Schemas["ScheduleView"];
export type ScheduleBody = Schemas["ScheduleBody"];
export type Selection = Schemas["Selection"];
export type Signal = Schemas["SignalView"];
export type StepUpMethod = Schemas["Answer"]["method"];
export type Sum = Schemas["Sum"];
export type Sums = Schemas["Sums"];
export type Suspension = Schemas["Suspension"];
export type Task = Schemas["TaskView"];
export type Verdict = InquiryAnswer["verdict"];

/** Every route describes its errors in the same way, so any one of them will do. */
export type ProblemBody =
  Routes<"get">["export-account"]["responses"]["default"]["content"]["application/problem+json"];

// The OpenAPI document does not describe the members below. Keep them in step with the server.

/** The problem `step_up_required`. See intake/commit.py. */
export interface Challenge extends ProblemBody {
  challenge_id: string;
  methods: StepUpMethod[];
  row_count: number | null;
  needs_approval: boolean;
  guards: Schemas["GuardView"][];
}

/** A page of a host's list. See access/lists.py. */
export interface Listing extends Omit<Schemas["Listing"], "columns" | "items"> {
  columns: ListColumn[];
  items: Record<string, ListValue>[];
}
export type ListColumn = { key: string; label: string; links: boolean };
/** A field's text, or the slots of a group. */
export type ListValue = string | null | Record<string, string | null>[];

// The types below find a route by its method and path, for the methods of `Api`.

export type Method = "get" | "post" | "put" | "patch" | "delete";

/** What a route answers. It is `unknown` for a host's own route. */
export type Answer<M extends Method, Path> =
  Route<M, Path> extends { responses: Success<infer Value> } ? Value : unknown;

/** What a route takes. It is `unknown` for a host's own route. */
export type Body<M extends Method, Path> =
  Route<M, Path> extends { requestBody?: Json<infer Value> } ? Value : unknown;

type Success<Value> = { 200: Json<Value> } | { 201: Json<Value> } | { 202: Json<Value> };

type Json<Value> = { content: { "application/json": Value } };

type Route<M extends Method, Path> = Path extends keyof Routes<M> ? Routes<M>[Path] : unknown;

type Routes<M extends Method> = {
  [Path in keyof paths as M extends keyof paths[Path] ? Relative<Path> : never]: paths[Path][M &
    keyof paths[Path]];
};

/** "/api/admin/export-tasks/{task_id}" becomes `export-tasks/${string}`. */
type Relative<Path> = Path extends `/api/admin/${infer Rest}` ? WithWildcards<Rest> : never;

type WithWildcards<Path extends string> = Path extends `${infer Head}{${string}}${infer Tail}`
  ? `${Head}${string}${WithWildcards<Tail>}`
  : Path;
