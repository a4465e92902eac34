// Changes go to the server one at a time, so that an undo cannot overtake what it undoes.
import { ask, byId, say } from "../page.js";

let last = Promise.resolve();

// Resolves to the answer, or to nothing after it has shown what went wrong.
export function send(path, fields = {}) {
  const request = { method: "POST", body: new URLSearchParams(fields) };
  last = last.then(() => ask(`/talk/${path}`, request)).then(
    (answer) => {
      say(byId("trouble"), "");
      return answer;
    },
    (error) => (error.closed ? undefined : say(byId("trouble"), error.message)),
  );
  return last;
}
