/** The most that toolsheet may take, as a share of the SDK's figure: one for all sizes, or one for each. */
const NODE_20 = { start: { 10: 0.75, 1000: 0.35, 10000: 0.15 }, cpu: 1, long: 1, memory: { 10: 1.05, 1000: 0.8 } };
const NODE_22_AND_LATER = {
  ...NODE_20,
  start: { 10: 0.55, 1000: 0.3, 10000: 0.15 },
  cold: { 10: 1.4, 1000: 1.8 },
  latency: 1.1,
  // This one is a least.
  http: 1.3,
};

const LABELS = {
  start: "start, ms above bare",
  cold: "start with no cache, ms above bare",
  cpu: "CPU a call, µs",
  long: "CPU a call, 250 characters, µs",
  latency: "latency, µs",
  memory: "peak memory, MB",
  http: "calls a second",
  httpCpu: "CPU a call, µs",
};
const COLUMNS = {
  bare: "bare Node",
  sdk1: "SDK 1.x",
  sdk2: "SDK 2.x",
  plain: "Server, defaults",
  lowLevel: "Server, tuned",
  lasting: "Server, lasting",
  bundled1: "1.x bundled",
  bundled2: "2.x bundled",
  toolsheet: "toolsheet",
};

/** Compares toolsheet's figure with the best of the unbundled SDK servers', the best bundled one's and the limit. */
export function judge(row, figures, count, nodeMajor = Number.parseInt(process.versions.node, 10)) {
  const shareOf = (...names) => {
    const peers = names.filter((name) => name in figures).map((name) => figures[name]);
    return peers.length > 0 ? figures.toolsheet / Math.min(...peers) : undefined;
  };
  const targets = (nodeMajor >= 22 ? NODE_22_AND_LATER : NODE_20)[row];
  const target = typeof targets === "object" ? targets[count] : targets;
  const share = shareOf("sdk1", "sdk2", "lowLevel");
  const isMet = row === "http" ? share >= target : share <= target;
  const missed = target !== undefined && !isMet;
  return { share, target, missed, ofBundled: shareOf("bundled1", "bundled2"), ofLimit: shareOf("lasting") };
}

/** Prints `{ row: { server: figure } }` as a Markdown table, and gives a line for each target that it misses. */
export function report(title, rows, count) {
  const servers = Object.keys(COLUMNS).filter((name) => Object.values(rows).some((figures) => name in figures));
  const hasBundled = servers.includes("bundled2");
  const hasLimit = servers.includes("lasting");
  const header = [
    "",
    ...servers.map((name) => COLUMNS[name]),
    "share",
    "target",
    ...(hasBundled ? ["of bundled"] : []),
    ...(hasLimit ? ["of lasting"] : []),
  ];
  const lines = [header, header.map(() => "---")];
  const misses = [];
  for (const [row, figures] of Object.entries(rows)) {
    const { share, target, missed, ofBundled, ofLimit } = judge(row, figures, count);
    if (missed) misses.push(`${title}: ${LABELS[row]}: ${share.toFixed(3)}, against a target of ${target}`);
    lines.push([
      LABELS[row],
      ...servers.map((name) => figures[name]?.toFixed(figures[name] < 100 ? 1 : 0)),
      `**${share.toFixed(2)}**${missed ? " missed" : ""}`,
      target && `${row === "http" ? "≥" : "≤"} ${target}`,
      ...(hasBundled ? [ofBundled?.toFixed(2)] : []),
      ...(hasLimit ? [ofLimit.toFixed(2)] : []),
    ]);
  }
  console.log(`\n${title}\n\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`);
  return misses;
}
