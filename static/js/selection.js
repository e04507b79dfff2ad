// Ticked strings, kept by id across a list's pages. A browser alone restores ticks by position.
import { element } from "./elements.js";

const form = document.querySelector("form[data-selection]");
const key = `creepage-selection:${new URL(form.action).pathname}`;
const boxes = [...form.querySelectorAll('input[type="checkbox"][name="string_ids"]')];
const elsewhere = form.querySelector("[data-elsewhere]");
const clear = form.querySelector("[data-clear]");

const saved = () => new Set(JSON.parse(sessionStorage.getItem(key)));

function show(ids) {
  sessionStorage.setItem(key, JSON.stringify([...ids]));
  boxes.forEach((box) => (box.checked = ids.has(box.value)));
  const unseen = [...ids].filter((id) => !boxes.some((box) => box.value === id));
  elsewhere.replaceChildren(...unseen.map((value) => element("input", { type: "hidden", name: "string_ids", value })));
  const count = `${ids.size} ${ids.size === 1 ? "string" : "strings"} ticked`;
  form.querySelector("[data-count]").textContent = unseen.length ? `${count}, ${unseen.length} on other pages` : count;
  clear.hidden = !ids.size;
}

form.addEventListener("change", ({ target }) => {
  if (!boxes.includes(target)) return;
  const ids = saved();
  ids[target.checked ? "add" : "delete"](target.value);
  show(ids);
});
clear.addEventListener("click", () => show(new Set()));
// If it is refused, the answer brings the ticks back.
form.addEventListener("submit", () => sessionStorage.removeItem(key));
// Back may show the list as it was before its strings were ordered.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const refused = form.dataset.selection.split(" ").filter(Boolean);
show(refused.length ? new Set(refused) : saved());
