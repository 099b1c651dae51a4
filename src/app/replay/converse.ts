import { messageOf } from "../../util/errors.js";
import type { Requester } from "../call.js";
import type { Answer, Failure, Question, Success } from "../outcome.js";

/** Repeats a request until it has no more questions. It is for requesters that do not send a call again themselves. */
export async function converse(
  requester: Requester,
  request: (requester: Requester) => Promise<Answer>,
  ask: (question: Question, key: string, ifUnanswered?: string) => Promise<unknown>,
): Promise<Success | Failure> {
  let answer = await request(requester);
  while ("questions" in answer) {
    const answers: [string, unknown][] = [];
    for (const [key, question] of Object.entries(answer.questions)) {
      try {
        answers.push([key, await ask(question, key, answer.ifUnanswered)]);
      } catch (error) {
        // A key names the steps and the internal tools that led to its question.
        const subject = requester.via ? `The question "${key}"` : "A question to the client";
        const lines = [`${subject} got no answer: ${messageOf(error)}`, answer.ifUnanswered];
        return { failure: "failed", message: lines.filter(Boolean).join("\n") };
      }
    }
    answer = await request({ ...requester, state: answer.state, answers: Object.fromEntries(answers) });
  }
  return answer;
}
