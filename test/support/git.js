import { needs } from "./needs.js";
import { findProgram } from "./servers.js";

export const withGit = needs(findProgram("git"), "git");
