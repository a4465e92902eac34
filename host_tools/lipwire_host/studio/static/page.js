// What the other scripts share. Text reaches the page only through `say`, never as markup.

export const byId = (id) => document.getElementById(id);

// Unchanged text is left alone, or a screen reader would repeat it.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Resolves to the answer's JSON, and throws a line for the user.
export async function ask(url, options = {}) {
  const response = await fetch(url, { headers: { Accept: "application/json" }, ...options }).catch(() => null);
  if (!response || response.status === 403) {
    const error = new Error("The studio has closed. All that you recorded is saved. Run lipwire studio to go on.");
    throw Object.assign(error, { closed: true });
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.problem ?? "The studio met a fault. The terminal has the details.");
  return answer;
}

export async function post(url, fields = {}) {
  try {
    await ask(url, { method: "POST", body: new URLSearchParams(fields) });
    say(byId("trouble"), "");
  } catch (error) {
    say(byId("trouble"), error.message);
  }
}

export function button(text, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", dir: "auto" });
  say(made, text);
  made.addEventListener("click", action);
  return made;
}
