import { spawn } from "node:child_process";

export function openBrowser(url: string): void {
  const openers: Partial<Record<NodeJS.Platform, string[]>> = {
    darwin: ["open"],
    win32: ["rundll32", "url.dll,FileProtocolHandler"],
  };
  const [program = "xdg-open", ...args] = openers[process.platform] ?? [];
  const giveUp = () => console.error(`toolsheet: ${program} opened no browser, so open the address above yourself`);
  spawn(program, [...args, url], { stdio: "ignore", detached: true })
    .on("error", giveUp)
    .on("exit", (status) => status && giveUp())
    .unref();
}
