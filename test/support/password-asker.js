import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { onTestFinished } from "vitest";

const packet = (sequence, text) => Buffer.from(`${String.fromCharCode(text.length, 0, 0, sequence)}${text}`, "latin1");
/** The length of the packet with which a client asks for TLS. */
const TLS_REQUEST = 36;

/**
 * The start of a MySQL server that asks for the password as plain text, as Amazon RDS does for a token, and then hangs
 * up. It offers TLS if `folder` has a certificate named "server".
 */
export async function startPasswordAsker(folder) {
  const passwords = [];
  const flags = folder ? "\x09\x8a" : "\x09\x82";
  const greeting = `\x0a8.0.0\0\x01\0\0\0saltsalt\0${flags}\x2d\x02\0\x08\0\x15${"\0".repeat(10)}saltsaltsalt\0mysql_native_password\0`;

  function ask(socket, signIn) {
    socket.write(packet(signIn[3] + 1, "\xfemysql_clear_password\0"));
    socket.once("data", (answer) => {
      passwords.push(answer.subarray(4, -1).toString());
      socket.destroy();
    });
  }

  const server = createServer((socket) => {
    socket.on("error", () => {}).write(packet(0, greeting));
    socket.once("readable", () => {
      const first = socket.read(TLS_REQUEST);
      if (!first) return;
      if (first[0] + 4 > TLS_REQUEST) {
        socket.read();
        return ask(socket, first);
      }
      const [key, cert] = ["server.key", "server.pem"].map((name) => readFileSync(join(folder, name)));
      const secure = new TLSSocket(socket, { isServer: true, key, cert }).on("error", () => {});
      secure.once("data", (signIn) => ask(secure, signIn));
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, passwords };
}
