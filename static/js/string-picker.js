// Offers a line's towers, then a tower's strings, as the user types.
import { call } from "./api.js";

async function offer(list, path, query, name) {
  const { items } = await call(`/api/v1/${path}?${new URLSearchParams(query)}`);
  list.replaceChildren(...items.map((item) => new Option(item[name])));
}

for (const picker of document.querySelectorAll("[data-string-picker]")) {
  const [line, tower] = picker.querySelectorAll("select, input");
  const [towers, strings] = picker.querySelectorAll("datalist");
  const offerTowers = () =>
    line.value && offer(towers, "towers", { line: line.value, limit: 5000 }, "name");
  const offerStrings = () =>
    line.value &&
    tower.value.trim() &&
    offer(strings, "strings", { line: line.value, tower: tower.value }, "string");
  line.addEventListener("change", offerTowers);
  tower.addEventListener("change", offerStrings);
  offerTowers();
  offerStrings();
}
