// Changes the messages in a server's HTTP answer, as it is read.

type Change = (message: string) => string;
type Bytes = ReadableStream<Uint8Array>;

function wholeBody(change: Change): TransformStream<string, string> {
  let text = "";
  return new TransformStream({
    transform(chunk) {
      text += chunk;
    },
    flush: (controller) => controller.enqueue(change(text)),
  });
}

/** An event's message is its `data` lines, which a blank line ends. Its other lines pass as they are. */
function eachEvent(change: Change): TransformStream<string, string> {
  let [unfinished, endedInReturn] = ["", false];
  let data: string[] = [];
  return new TransformStream({
    transform(chunk, controller) {
      // A CRLF can span two chunks.
      const lines = (endedInReturn ? chunk.replace(/^\n/, "") : chunk).split(/\r\n|\r|\n/);
      endedInReturn = chunk.endsWith("\r");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("data:")) data.push(line.replace(/^data: ?/, ""));
        else if (line !== "" || data.length === 0) controller.enqueue(`${line}\n`);
        else {
          controller.enqueue(`data: ${change(data.join("\n")).replaceAll("\n", "\ndata: ")}\n\n`);
          data = [];
        }
      }
    },
  });
}

export const mapMessages = (body: Bytes, isEventStream: boolean, change: Change): Bytes =>
  body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(isEventStream ? eachEvent(change) : wholeBody(change))
    .pipeThrough(new TextEncoderStream());
