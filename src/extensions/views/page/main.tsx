import { render } from "preact";
import type { ViewConfig } from "../config.js";
import { Host } from "./host.js";
import { View } from "./view.js";

const config: ViewConfig = JSON.parse(document.getElementById("view")?.textContent ?? "");
const root = document.body.appendChild(document.createElement("main"));
function draw() {
  root.classList.toggle("full", host.isFullScreen);
  render(<View config={config} host={host} />, root);
}
const host = new Host(config.tool, draw);
draw();
void host.connect();
