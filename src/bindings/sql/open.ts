import type { SourceContext } from "../../app/binding.js";
import { fillIfComplete } from "../../manifest/template.js";
import { UpstreamError } from "../../util/errors.js";
import { serverFault } from "../../util/words.js";
import { Database } from "./database.js";
import { dialectOf, URL_FORMS, unsupportedKey } from "./dialects.js";
import { BADLY_SET_UP } from "./errors.js";
import { settingsFiller, trialSettings } from "./settings.js";
import type { SqlSourceSpec } from "./spec.js";

export async function openDatabase(
  spec: SqlSourceSpec,
  { root, dotenv, scope, isRehearsal }: SourceContext,
): Promise<Database> {
  const url = fillIfComplete(spec.url, scope) ?? "";
  const dialect = dialectOf(url);
  if (!dialect)
    throw new UpstreamError(serverFault(BADLY_SET_UP, `The source's url is not a database URL. ${URL_FORMS}`));
  const fault = unsupportedKey(dialect, spec);
  if (fault) throw new UpstreamError(serverFault(BADLY_SET_UP, `The source's ${fault.message}.`));
  const driver = (await dialect.load()).driver(url, { root, dotenv, files: fillIfComplete(spec.files, scope) });
  return new Database(driver, {
    pool: spec.pool,
    isRehearsal,
    settingsFor: settingsFiller(dialect, spec.settings),
    trialSettings: trialSettings(scope, spec.settings),
  });
}
