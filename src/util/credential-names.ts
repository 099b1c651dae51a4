// The names that headers, query parameters and variables have when they carry a credential.

const CREDENTIAL = new RegExp(
  `(^|-)(${[
    "cookie2?|authorization|authentication(-info)?|auth|secret|password|jwt|session(-?id)?",
    "(api|access|app|application|auth|functions|master|private|secret|subscription)-?key",
  ].join("|")})$|token$`,
);
const PAGE_TOKEN = /(page|next|continuation)-?token$/;

export function isCredentialName(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, "-").toLowerCase();
  return CREDENTIAL.test(words) && !PAGE_TOKEN.test(words);
}

/** In a query, Google's APIs take a `key` and Azure's a `sig`. */
export const isCredentialParameter = (name: string) => isCredentialName(name) || name === "key" || name === "sig";
