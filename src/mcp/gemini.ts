import { type Dict, isObject, parseJson, valueAt } from "../util/json.js";
import { parseExactJson } from "../util/numbers.js";

export const GEMINI_CLI = "gemini-cli-mcp-client";

/**
 * Where a result has no `structuredContent`, Gemini CLI parses its first text into one, and then rejects the result
 * unless that is an object. So such a value is given under `result`, as it is for a tool that declares its `output`.
 */
export function forGeminiCli(result: Dict): Dict {
  const text = Array.isArray(result.content) ? valueAt(result.content[0], ["text"]) : undefined;
  if (result.structuredContent || typeof text !== "string") return result;
  const value = parseJson(text, parseExactJson);
  if (value === undefined || isObject(value)) return result;
  return { ...result, structuredContent: JSON.parse(JSON.stringify({ result: value })) };
}
