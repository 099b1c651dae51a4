import { PerRequestHTTPServerTransport, Server } from "@modelcontextprotocol/server";
import { AS_SENT, handlers, listen, nextTurn } from "./http-tools.js";

// The limit: the tuned server with one lasting Server. It checks no header, and can neither stream nor cancel.

const revision = "2026-07-28";
const options = { capabilities: { tools: {} }, supportedProtocolVersions: [revision] };
const server = new Server({ name: "lasting", version: "1" }, options);
for (const [method, handler] of Object.entries(handlers)) server.setRequestHandler(method, AS_SENT, handler);

const waiting = new Map();
class Lasting extends PerRequestHTTPServerTransport {
  async send(answer) {
    waiting.get(answer.id)(answer);
    waiting.delete(answer.id);
  }
}
const transport = new Lasting({ classification: { era: "modern", revision } });
await server.connect(transport);

let lastId = 0;
listen(async (request) => {
  await nextTurn();
  const message = await request.json();
  const answer = await new Promise((resolve) => {
    waiting.set(++lastId, resolve);
    transport.onmessage({ ...message, id: lastId });
  });
  return Response.json({ ...answer, id: message.id });
});
