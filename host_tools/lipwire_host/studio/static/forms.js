// Makes a form safe to use: it is sent once, edits are not left by accident, and the focus lands usefully.
import { byId } from "./page.js";

function sendOnce() {
  let sending = false;
  // The second click of a double click may land on the next page, on another row's button.
  const dropSecondClick = (event) => {
    const button = event.target.closest("button");
    if (event.detail > 1 && button?.form && button.type === "submit") event.preventDefault();
  };
  addEventListener("click", dropSecondClick, true);
  addEventListener("submit", (event) => {
    if (sending) event.preventDefault();
    else if (!event.defaultPrevented) {
      sending = true;
      // The user may stop the request, and stay on this page.
      setTimeout(() => (sending = false), 5000);
    }
  });
  addEventListener("pageshow", () => (sending = false));
}

function warnOfUnsavedEdits(form) {
  const texts = () => new URLSearchParams(new FormData(form)).toString();
  const loaded = texts();
  let sent = false;
  form.addEventListener("submit", () => (sent = true));
  addEventListener("beforeunload", (event) => {
    if (!sent && texts() !== loaded) event.preventDefault();
  });
}

function placeFocus() {
  const refusal = byId("refusal");
  const marked = document.querySelector("[aria-invalid]");
  const notice = document.querySelector("[data-notice]");
  const next = byId(new URLSearchParams(location.search).get("focus"));
  if (refusal && marked) {
    const group = marked.closest("details");
    if (group) group.open = true;
    (marked.closest("[data-fields]") ?? marked.closest(".field, .tick") ?? marked).before(refusal);
    marked.focus({ preventScroll: true });
    refusal.scrollIntoView({ block: "start" });
  } else if (notice && next) {
    // A screen reader then says the notice along with the control.
    notice.id ||= "notice";
    next.setAttribute("aria-describedby", notice.id);
    next.focus();
  } else {
    (notice ?? document.querySelector("[data-first]"))?.focus();
  }
}

export function startForms() {
  sendOnce();
  document.querySelectorAll("form[data-guard-edits]").forEach(warnOfUnsavedEdits);
  placeFocus();
}
