import { ask, byId, call, element, reporting, rove, say } from "./shared.js";

let items = [];
let number = 0;
let saving = Promise.resolve(); // choices must arrive in the order in which they were made

const tokens = () => [...byId("target").children];
const highlighted = () => tokens().flatMap((token, place) => (token.ariaPressed === "true" ? [place] : []));

function showAnswer() {
  const { target } = items[number];
  const gap = (place, index, places) => (index === 0 ? "" : place === places[index - 1] + 1 ? " " : " … ");
  byId("answer").textContent = highlighted().map((place, ...rest) => gap(place, ...rest) + target[place]).join("") || "nothing";
  const done = items.filter((item) => item.chosen).length;
  Object.assign(byId("progress"), { max: items.length, value: done });
  byId("count").textContent = `${done} of ${items.length} reviewed`;
}

async function save(positions) {
  const item = number;
  await (saving = saving.catch(() => {}).then(() => call("choose", { item, positions })));
  items[item].chosen = positions;
  showAnswer();
  say("");
}

function show(wanted) {
  number = Math.max(0, Math.min(wanted, items.length - 1));
  const { source, target, position, proposed, chosen } = items[number];
  byId("place").textContent = `Word ${number + 1}`;
  byId("word").textContent = source[position];
  byId("source").replaceChildren(...source.flatMap((word, place) => [place === position ? element("mark", {}, word) : word, " "]));
  byId("target").replaceChildren(...target.flatMap((word, place) => {
    const ariaPressed = String((chosen ?? [proposed]).includes(place));
    const token = element("button", { className: "token", tabIndex: -1, ariaPressed }, word);
    token.onclick = reporting(() => {
      token.ariaPressed = String(token.ariaPressed !== "true");
      showAnswer();
      return save(highlighted());
    });
    return [token, " "];
  }));
  byId("back").disabled = number === 0;
  byId("skip").disabled = number === items.length - 1;
  tokens()[highlighted()[0] ?? 0].focus();
  showAnswer();
}

async function finish(positions) {
  const next = number + 1;
  await save(positions);
  show(next);
  if (items.every((item) => item.chosen)) say("All words are reviewed. Export writes the result.");
}

byId("accept").onclick = reporting(() => finish(highlighted()));
byId("reject").onclick = reporting(() => finish([]));
byId("back").onclick = () => show(number - 1);
byId("skip").onclick = () => show(number + 1);
byId("export").onclick = reporting(async () => {
  const files = Object.entries(await ask("export", {}));
  say(`Wrote ${files.map(([path, lines]) => `${lines} to ${path}`).join(" and ")}.`);
});
byId("target").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  byId("accept").click();
};
rove(byId("target"), ".token");
reporting(async () => {
  items = await ask("items");
  show(items.findIndex((item) => !item.chosen));
})();
