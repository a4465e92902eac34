// Numbers the lines of the grammar, and puts the cursor on the one that an error names.
import { byId, say } from "./page.js";

export function startGrammar() {
  const text = byId("grammar");
  const numbers = byId("line-numbers");
  const lines = () => text.value.split("\n");
  const follow = () => {
    say(numbers, Array.from(lines(), (_, index) => index + 1).join("\n"));
    numbers.scrollTop = text.scrollTop;
  };
  text.addEventListener("input", follow);
  text.addEventListener("scroll", follow);
  follow();
  const line = Number(byId("refusal")?.textContent.match(/^The grammar, line (\d+)/)?.[1]);
  if (line) {
    const start = lines().slice(0, line - 1).reduce((sum, earlier) => sum + earlier.length + 1, 0);
    text.setSelectionRange(start, start);
  }
}
