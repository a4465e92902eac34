// The list of examples, to play and to erase.
import { byId, say } from "../page.js";
import { clearHistory } from "./history.js";
import { send } from "./server.js";

const PAGE = 12;
let project;
let shown = PAGE;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function item({ name, texts, video }) {
  const row = byId("example").content.firstElementChild.cloneNode(true);
  const text = texts.join(", ").replace("_ignore", "Not a phrase");
  row.dataset.name = name;
  say(row.querySelector("bdi"), text);
  Object.assign(row.querySelector("video"), { src: video, ariaLabel: `Example of ${text}` });
  row.querySelector("button").ariaLabel = `Erase this example of ${text}`;
  row.querySelector("button").addEventListener("click", () => {
    byId("kept").querySelector("summary").focus({ preventScroll: true });
    send("erase", { example: name });
  });
  return row;
}

export function showKept(latest = project) {
  if (!(project = latest)) return;
  const { examples, set_aside: setAside, folder } = project;
  const aside = setAside ? ` The studio’s Enrol step holds ${counted(setAside, "more recording")}, deleted or not yet reviewed.` : "";
  say(byId("folder"), folder);
  say(byId("kept-count"), `${counted(examples.length, "recording")}, newest first.${aside}`);
  const rows = new Map([...byId("examples").children].map((row) => [row.dataset.name, row]));
  const wanted = byId("kept").open ? examples.slice(0, shown) : [];
  byId("examples").replaceChildren(...wanted.map((example) => rows.get(example.name) ?? item(example)));
  byId("more-examples").hidden = examples.length <= shown;
}

byId("kept").addEventListener("toggle", () => showKept());
byId("more-examples").addEventListener("click", () => {
  shown += PAGE;
  showKept();
});
byId("erase-all").addEventListener("submit", async (event) => {
  event.preventDefault();
  event.target.reset();
  if (await send("erase-all")) clearHistory();
});
