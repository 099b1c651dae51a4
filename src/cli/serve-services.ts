import type { Stage } from "../app/call.js";
import { createLog } from "../app/log.js";
import type { Redactor } from "../app/redact.js";
import type { Store } from "../app/store.js";
import type { ProjectPaths } from "../manifest/types.js";
import { inspectProject } from "../node/project.js";
import type { StepObserver } from "../node/step-observer.js";
import { messageOf } from "../util/errors.js";

export interface ServiceOptions {
  http?: boolean;
  redis?: string;
  audit?: boolean;
  auditInput?: boolean;
}

interface Services {
  store?: Store;
  observers: Stage[];
  stepObserver?: StepObserver;
  /** Sends the telemetry that is still unsent. */
  flush(): Promise<unknown>;
}

const OTEL_SWITCHES = /^OTEL_(EXPORTER_OTLP_(TRACES_|METRICS_)?ENDPOINT|(TRACES|METRICS)_EXPORTER)$/;

const wantsTelemetry = () =>
  process.env.OTEL_SDK_DISABLED !== "true" &&
  Object.entries(process.env).some(([name, value]) => OTEL_SWITCHES.test(name) && value && value !== "none");

/** Starts those of Redis, OpenTelemetry and the audit log that are switched on. The code of the others is not loaded. */
export async function startServices(
  paths: ProjectPaths,
  options: ServiceOptions,
  redactor: Redactor,
): Promise<Services> {
  const { redis, http, audit, auditInput = false } = options;
  const services: Services = { observers: [], flush: async () => {} };
  const server = async () => (await inspectProject(paths)).manifest.server;
  const log = createLog(redactor);
  if (redis) {
    if (/@|password=/i.test(redis)) redactor.add(redis);
    services.store = await (await import("../node/redis-store.js")).redisStore(redis, (await server()).info.name, log);
  }
  if (wantsTelemetry()) {
    try {
      const { startTelemetry } = await import("../node/otel.js");
      const { observer, stepObserver, close } = await startTelemetry(await server(), http ? "tcp" : "pipe", redactor);
      services.observers.push(observer);
      services.stepObserver = stepObserver;
      services.flush = close;
    } catch (error) {
      // A client may pass on its own OTEL_* variables, which must not stop a server that never meant to use them.
      log(messageOf(error));
    }
  }
  if (audit || auditInput)
    services.observers.push((await import("../node/audit.js")).auditObserver(redactor, auditInput));
  return services;
}
