import type { Narrowing } from "../app/narrow.js";
import { Redactor } from "../app/redact.js";
import { RequestHeaders } from "../app/request-headers.js";
import { callerWith } from "../node/auth/claims.js";
import { claimStdout, guardProcess, guardStdout } from "../node/guard.js";
import { findProject, inspectProject, openApp, validManifest } from "../node/project.js";
import { runUntilStopped } from "../node/run.js";
import { StdioServer } from "../node/stdio.js";
import { messageOf } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { within } from "../util/within.js";
import { printFailure } from "./failure.js";
import type { CommonOptions } from "./output.js";
import type { HttpOptions } from "./serve-http.js";
import { type ServiceOptions, startServices } from "./serve-services.js";

interface Options extends CommonOptions, HttpOptions, ServiceOptions, Narrowing {
  watch?: boolean;
  forAuthor?: boolean;
  forUser?: Dict;
  header?: string[];
}

const NO_STATE_KEY =
  "TOOLSHEET_STATE_KEY is not set, so a call or task that has asked a question can go on only in the process that asked";

function onReload(error?: unknown): void {
  console.error(error ? `${messageOf(error)}\ntoolsheet: still serving the last good version` : "toolsheet: reloaded");
}

async function open(options: Options, redactor: Redactor) {
  const paths = findProject(options);
  const { flush, ...services } = await startServices(paths, options, redactor);
  const shared = { ...services, redactor, flags: options };
  const app = options.watch
    ? await (await import("../node/watch.js")).watchProject(paths, { ...shared, onReload })
    : await openApp(validManifest(await inspectProject(paths)), shared);
  if (options.redis && !app.current.seal.isShared) console.error(`toolsheet: ${NO_STATE_KEY}`);
  return { app, flush };
}

export default async function serve(options: Options): Promise<number> {
  const redactor = new Redactor();
  // Before any of the project's code runs.
  guardProcess(redactor);
  if (options.http) guardStdout(redactor);
  const output = options.http ? undefined : claimStdout();
  let opened: Awaited<ReturnType<typeof open>>;
  try {
    opened = await open(options, redactor);
  } catch (error) {
    // The cause is printed first, because a client may kill the server as soon as it has its answer.
    const status = printFailure(error);
    if (output) {
      const { refuseHandshake } = await import("../node/failed-start.js");
      await refuseHandshake(redactor.text(messageOf(error)), process.stdin, output);
    }
    return status;
  }
  const { app, flush } = opened;
  try {
    const caller = options.forUser && callerWith(options.forUser, app.current);
    const given = options.header && (await (await import("./headers.js")).readHeaders(options.header, app.manifest));
    const headers = RequestHeaders.given(given?.headers, app.manifest);
    const listener = output
      ? new StdioServer(
          app,
          process.stdin,
          output,
          options.forAuthor ? { via: "author", caller, headers } : { headers },
        )
      : await (await import("./serve-http.js")).serveHttp(app, options);
    await runUntilStopped(app, listener);
    await within(app.manifest.server.grace, flush());
    return 0;
  } catch (error) {
    await app.close();
    throw error;
  }
}
