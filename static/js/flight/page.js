// A flight's page: takes files, keeps the table up to date, and passes on what the crew decides.
import htmx from "../../vendor/htmx.js";
import { call } from "../api.js";
import { element } from "../elements.js";
import { chosen, dropped } from "../picking.js";
import { editCuts } from "./cutter.js";
import { localPictures } from "./pictures.js";
import { Sender } from "./sending.js";

const LINK_NOTES = {
  sending: ["note", "Uploading. Keep this page open; you can confirm the clips meanwhile."],
  lost: ["note warn", "The link is down. The upload will carry on by itself when it is back."],
};
const [BUSY_MS, IDLE_MS] = [1000, 10_000];

const root = document.querySelector("[data-flight]");
const part = (name) => root.querySelector(`[data-${name}]`);
const flightId = root.dataset.flight;

function note(text, tone = "bad") {
  const made = element("div", { className: `note ${tone}` }, text);
  part("notes").append(made);
  return made;
}

function link(state) {
  part("link").hidden = !state;
  if (state) [part("link").className, part("link").textContent] = LINK_NOTES[state];
}

const sender = new Sender(flightId, { note, link, changed: () => refresh() });
const fillPictures = localPictures(root, sender.files);
const ready = () => [...root.querySelectorAll("[data-ready]")];

function finish() {
  // Morphing leaves a control as it was typed. What is shown must be what would be confirmed.
  for (const each of root.querySelectorAll("[data-clip]:not([hx-morph-skip]) :is(input, option)")) {
    if (each.matches("option")) each.selected = each.defaultSelected;
    else [each.value, each.checked] = [each.defaultValue, each.defaultChecked];
  }
  fillPictures();
  const [button, count] = [part("confirm-all"), ready().length];
  if (!button) return;
  button.hidden = !count || sender.tagging > 0;
  button.textContent = `Confirm ${count} ${count === 1 ? "clip" : "clips"} as shown`;
}

let [timer, refreshing] = [0, Promise.resolve()];
function refresh() {
  refreshing = refreshing.then(async () => {
    const began = performance.now();
    const target = part("digest");
    const path = `/flights/${flightId}/progress?have=${target.dataset.digest}`;
    await htmx.ajax("GET", path, { source: root, target, swap: "outerMorph" });
    finish();
    const isBusy = sender.busy || "busy" in part("summary").dataset;
    clearTimeout(timer);
    // On a slow link or a busy server, asking takes at most a fifth of the time.
    const waitMs = Math.min(Math.max(4 * (performance.now() - began), BUSY_MS), IDLE_MS);
    timer = setTimeout(refresh, isBusy ? waitMs : IDLE_MS);
  });
}

const confirm = (clips) => call(`/api/v1/flights/${flightId}/confirmations`, "POST", { clips });
const change = (row, changes) => call(`/api/v1/clips/${row.dataset.clip}`, "PATCH", changes);
const confirmRow = (row) =>
  confirm([{ clip_id: +row.dataset.clip, string_id: +row.querySelector("select").value }]);

const ACTIONS = {
  confirm: confirmRow,
  string: confirmRow,
  tower: (row, field) => change(row, { tower: field.value.trim() || null }),
  several_strings: (row, field) => change(row, { several_strings: field.checked }),
  "set-aside": (row) => change(row, { set_aside: true }),
  restore: (row) => change(row, { set_aside: false }),
  cut: (row, { dataset }) =>
    call(`/api/v1/clips/${row.dataset.clip}/parts`, "PUT", { parts: JSON.parse(dataset.parts) }),
  async "edit-cuts"(row) {
    const { items } = await call(`/api/v1/flights/${flightId}/clips`);
    const clip = items.find((each) => each.id === +row.dataset.clip);
    const own = items.filter((each) => each.parent_id === clip.id).map((each) => each.part);
    const parts = own.length ? own : clip.proposed_parts;
    editCuts(part("cutter"), clip, sender.files.get(clip.id), parts, refresh);
  },
};

let refused;
async function act(name, control) {
  const row = control.closest("[data-clip]");
  if (!name || !row) return;
  refused?.remove();
  try {
    await ACTIONS[name](row, control);
  } catch (refusal) {
    const message = refusal.errors?.[0]?.message ?? refusal.message;
    refused = note(`${row.querySelector("[data-name], a").textContent} was not changed. ${message}`);
    refused.scrollIntoView({ block: "nearest" });
  }
  control.blur();
  refresh();
}

// A row that somebody is typing in waits until they have finished.
root.addEventListener("focusin", ({ target }) => {
  if (target.matches("input[list], select")) target.closest("[data-clip]")?.setAttribute("hx-morph-skip", "");
});
root.addEventListener("focusout", ({ target }) => {
  if (!target.closest("[data-clip][hx-morph-skip]")) return;
  target.closest("[data-clip]").removeAttribute("hx-morph-skip");
  part("digest").dataset.digest = "";
});
root.addEventListener("click", ({ target }) => act(target.dataset.do, target));
root.addEventListener("change", ({ target }) => act(target.name, target));

part("confirm-all")?.addEventListener("click", async ({ currentTarget: button }) => {
  button.disabled = true;
  const clips = ready().map(({ dataset }) => ({ clip_id: +dataset.clip, string_id: +dataset.ready }));
  await confirm(clips).catch((refusal) => note(`Nothing was confirmed. ${refusal.message}`));
  refresh();
  await refreshing;
  button.disabled = false;
});

if (part("drop")) {
  part("drop").addEventListener("change", ({ target: input }) => {
    sender.add(chosen(input));
    input.value = "";
  });
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    root.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => root.classList.remove("dragging"));
  document.addEventListener("drop", async (event) => {
    event.preventDefault();
    root.classList.remove("dragging");
    sender.add(await dropped(event.dataTransfer));
  });
}
finish();
timer = setTimeout(refresh, BUSY_MS);
