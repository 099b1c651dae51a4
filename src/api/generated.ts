// The helper types that a project's generated `manifest.gen.ts` imports.

import type { ContentBlock, PromptResult, ResourceLink, ResourceResult, ToolResult } from "./content.js";
import type { Context, ManifestAccess } from "./context.js";
import type { MiddlewareCall, Next } from "./middleware.js";
import type { ListOptions, QueryResult } from "./sources.js";

export type { Context, SetupContext } from "./context.js";
export type { HttpSource, McpSource, SqlSource } from "./sources.js";

/** Lets a handler return `as const` data. */
type Frozen<T> = T extends object ? { readonly [Key in keyof T]: Frozen<T[Key]> } : T;

/** It has a name here, since a project's own schema may be called `Uint8Array`. */
export type Bytes = Uint8Array;

declare const masked: unique symbol;

/** Stands in place of a masked field. It can be returned, and throws on any other use. */
export interface Masked {
  readonly [masked]: true;
}

/** Like `Frozen`, but a masked field can stand for text, which is how a client gets it. */
type Returned<T> = T extends object
  ? { readonly [Key in keyof T]: Returned<T[Key]> }
  : string extends T
    ? T | Masked
    : T;

// A tool without `output` may return anything. The union is spelled out so that editors can complete its members.
// biome-ignore lint/suspicious/noConfusingVoidType: a handler may have no return statement
type AnyResult = string | number | boolean | null | undefined | void | ToolResult | object;

type OutputResult<Output> =
  | Returned<Output>
  | { content: ContentBlock[]; structuredContent: Returned<Output> }
  | { content: ContentBlock[]; isError: true };

/** A resource returns text, bytes, JSON or `{ contents }`. Null means that it was not found. */
type ResourceValue = string | number | boolean | null | undefined | Uint8Array | ResourceResult | object;

/** What a `complete` binding gets: the text typed so far, and the arguments that are already chosen. */
interface CompletionInput {
  value: string;
  arguments: Record<string, string | undefined>;
}

type Handler<Input, Result, Ctx> = (input: Input, context: Ctx) => Result | Promise<Result>;

export type Tool<Entry extends { input: unknown }, Ctx> = Handler<
  Entry["input"],
  Entry extends { output: infer Output } ? OutputResult<Output> : AnyResult,
  Ctx
>;
export type Resource<Entry extends { input: unknown }, Ctx> = Handler<Entry["input"], ResourceValue, Ctx>;
export type Prompt<Entry extends { input: unknown }, Ctx> = Handler<Entry["input"], string | PromptResult, Ctx>;
export type Completion<Ctx> = Handler<CompletionInput, readonly (string | number)[], Ctx>;

export type ResourceList<Ctx> = Handler<object, readonly (string | (Partial<ResourceLink> & { uri: string }))[], Ctx>;

type InputIn<Entry> = Entry extends { input: infer Input } ? Input : never;

/** What a caller of a tool gets. An entry has a `value` if that is known, and is not just its `output`. */
export type Value<Entry> = Entry extends { value: infer Known }
  ? Known
  : Entry extends { output: infer Output }
    ? Output
    : unknown;

/**
 * `Arguments` has only the tools whose input has defaults. The others are sent what their handlers get. A test of
 * `Name` against `keyof Arguments` would cost the square of the number of tools.
 */
type Sent<Tools, Arguments, Name extends keyof Tools> = [Arguments] extends [Record<Name, infer Input>]
  ? Frozen<Input>
  : [Tools[Name]] extends [{ input: infer Input }]
    ? Frozen<Input>
    : never;

type OptionalIfEmpty<Input> =
  Record<never, never> extends Input ? [input?: Input, options?: ListOptions] : [input: Input, options?: ListOptions];

type CallTool<Tools, Arguments> = <Name extends keyof Tools & string>(
  name: Name,
  ...input: OptionalIfEmpty<Sent<Tools, Arguments, Name>>
) => Promise<Value<Tools[Name]>>;

export type HandlerContext<Base extends Context<unknown, unknown>, Sources, Tools, Arguments> = Base &
  ManifestAccess<Sources, CallTool<Tools, Arguments>, Record<never, never>>;

export type Step<Declared, Ctx> = Handler<
  InputIn<Declared>,
  AnyResult,
  Ctx & { steps: Declared extends { steps: infer Values } ? Values : never }
>;

// The values of `sql` steps.
export type Row = Record<string, unknown>;
export type ReadRows = Omit<QueryResult, "changes">;
export type WrittenRows = QueryResult;

/** Middleware serves many entries, so it may look for any key in an input. A kind with no entries can still be tested for. */
type CallsOf<Ctx, Kind, Entries> = [keyof Entries] extends [never]
  ? MiddlewareCall<Ctx, Kind, never>
  : { [Name in keyof Entries]: MiddlewareCall<Ctx, Kind, Name, InputIn<Entries[Name]> & Row> }[keyof Entries];

/** Stands in for a kind that has too many entries to tell apart. */
export type AnyEntries = Record<string, { input: Row }>;

// The union is written inside the function, so that the compiler builds it only for a project that has middleware.
export type Middleware<Ctx, Tools, Resources, Prompts> = (
  call:
    | CallsOf<Ctx, "tool", Tools>
    | CallsOf<Ctx, "resource", Resources>
    | CallsOf<Ctx, "prompt", Prompts>
    | MiddlewareCall<Ctx, "complete", keyof Resources | keyof Prompts, CompletionInput & Row>
    | MiddlewareCall<Ctx, "list", keyof Resources>,
  next: Next,
) => unknown;

// The remaining types make `tsc` fail when a handler and its YAML disagree.

/** The keys that `Read` has and `Declared` lacks, down to four levels. A value of any shape lacks no key. */
type Undeclared<Read, Declared, Depth extends unknown[] = []> = Depth["length"] extends 4
  ? never
  : unknown extends Declared
    ? never
    : Read extends readonly (infer Item)[]
      ? Undeclared<Item, ItemOf<Declared>, [...Depth, 0]>
      : Read extends object
        ? { [Key in keyof Read & string]-?: UndeclaredAt<Key, Read[Key], Declared, Depth> }[keyof Read & string]
        : never;

type UndeclaredAt<Key extends string, Read, Declared, Depth extends unknown[]> = string extends Key
  ? never
  : Key extends KeyOf<Declared>
    ? Undeclared<Read, Member<Declared, Key>, [...Depth, 0]>
    : Key;

// Each of these looks into every branch of a union.
type KeyOf<T> = T extends unknown ? keyof T : never;
type ItemOf<T> = T extends readonly (infer Item)[] ? Item : never;
type Member<T, Key extends string> = T extends unknown ? (Key extends keyof T ? T[Key] : never) : never;

type InputOf<F> = F extends (input: infer Input, ...rest: never[]) => unknown ? Input : never;

/**
 * The input keys that a handler reads but the manifest does not declare. Assignability alone would miss an optional
 * field that was renamed.
 */
export type UndeclaredInputs<Expected, Actual> = Undeclared<InputOf<Actual>, InputOf<Expected>>;

/** Fails to compile unless `Actual` is assignable to `Expected`. */
export type Implements<Expected, Actual extends Expected> = Actual;
/** Fails to compile unless `Keys` is empty, and the compiler's error names the keys. */
export type None<Keys extends never> = Keys;

export type StateOf<Setup> = Setup extends (...args: never[]) => infer State ? Awaited<State> : never;
