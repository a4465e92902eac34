// Numbers the lines of the grammar or the lexicon, and puts the cursor on the one that an error names.
import { byId, say } from "./page.js";

export function numberLines(text) {
  const numbers = text.previousElementSibling;
  const lines = () => text.value.split("\n");
  const follow = () => {
    say(numbers, Array.from(lines(), (_, index) => index + 1).join("\n"));
    numbers.scrollTop = text.scrollTop;
  };
  text.addEventListener("input", follow);
  text.addEventListener("scroll", follow);
  follow();
  const [, source, line] = byId("refusal")?.textContent.match(/^(.+?), line (\d+)/) ?? [];
  if (source === text.dataset.source) {
    const start = lines().slice(0, line - 1).reduce((sum, earlier) => sum + earlier.length + 1, 0);
    text.setSelectionRange(start, start);
  }
}
