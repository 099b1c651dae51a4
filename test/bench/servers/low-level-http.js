import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import { AS_SENT, handlers, listen, nextTurn } from "./http-tools.js";

// The SDK's handler at its fastest. It needs a server for each request, so each gets only the handler that it needs.

const info = { name: "low-level", version: "1" };
const options = { capabilities: { tools: {} }, jsonSchemaValidator: new AjvJsonSchemaValidator() };
const mcp = createMcpHandler(
  ({ requestInfo }) => {
    const server = new Server(info, options);
    const method = requestInfo.headers.get("mcp-method");
    if (Object.hasOwn(handlers, method)) server.setRequestHandler(method, AS_SENT, handlers[method]);
    return server;
  },
  { legacy: "reject" },
);

listen(async (request) => {
  await nextTurn();
  // The adapter reads a body faster than the SDK, which would clone the request and read it as a web stream.
  return mcp.fetch(request, { parsedBody: await request.json() });
});
