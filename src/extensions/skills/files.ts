import type { Entry } from "../../manifest/types.js";

export const SCHEME = "skill://";
export const SKILL_FILE = "SKILL.md";

/** The folder and the file that an entry serves, if it is one of a skill's. */
export const skillFileOf = ({ derived }: Entry) => derived?.skillFile as { folder: string; file: string } | undefined;

export const isSkillFile = (path: string) => path.endsWith(`/${SKILL_FILE}`);

/** The folders that hold a file, outermost first: `a` and `a/b` for `a/b/c`. */
export const foldersAbove = (path: string) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
