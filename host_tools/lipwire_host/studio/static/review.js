// One key for each answer. The keys work only while the focus is in the question, so they take none from a screen reader.
import { byId } from "./page.js";

function buttonFor(key) {
  if (key === "u") return document.querySelector(".undoable button");
  return [...byId("question").querySelectorAll("[aria-keyshortcuts]")].find(
    (button) => button.getAttribute("aria-keyshortcuts") === key,
  );
}

if (byId("question")) {
  byId("question").addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
    // A key that is held down must not answer for clips that nobody has seen.
    if (event.repeat && event.key !== "Tab") return event.preventDefault();
    const button = buttonFor(event.key.toLowerCase());
    if (button) {
      event.preventDefault();
      button.click();
    }
  });
  // After an undo the focus would be on its notice, where no key answers.
  if (!byId("refusal") && document.querySelector(".notice.done")) byId("first-answer").focus();
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) byId("clip").play().catch(() => {});
}
