export interface CommonOptions {
  root?: string;
  dotenv?: string;
  json?: boolean;
}

export function print(text: string): void {
  if (text) process.stdout.write(text.endsWith("\n") ? text : `${text}\n`);
}

/** Prints `data` as JSON if that was asked for, else the text. */
export function report({ json }: CommonOptions, data: unknown, text: () => string): void {
  print(json ? JSON.stringify(data, null, 2) : text());
}
