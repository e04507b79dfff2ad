// Lines and towers by their worst string's share of its limit, or its grade. The view is kept in the address.
import { call } from "./api.js";
import { colour } from "./colours.js";
import { element } from "./elements.js";
import { noteAnswer } from "./live.js";
import { addMarks, addWires, fit, label, openMap } from "./maps.js";

const GRADES = ["0", "I", "II", "III", "IV"];
const box = document.querySelector(".map");
const chooser = document.querySelector("select[name=line]");
const inks = Object.fromEntries(["surface", "quiet", "edge", "bad", "ink"].map((name) => [name, colour(name)]));
const measure = document.querySelector("select[name=by]");
const bands = [...document.querySelectorAll("[data-from-pct]")].map((band) => Number(band.dataset.fromPct));
// For each measure: a tower's step on its scale, the step from which the fill is dark, and its text.
const MEASURES = {
  limit: {
    step: (tower) => bands.findLastIndex((from) => tower.limitPct >= from),
    fills: bands.map((from, step) => colour(`share-${step}`)),
    darkFrom: 2,
    text: (tower) => Math.min(tower.limitPct, 999),
  },
  grade: {
    step: (tower) => GRADES.indexOf(tower.grade),
    fills: GRADES.map((grade) => colour(`grade-${grade}`)),
    darkFrom: 3,
    text: (tower) => tower.grade,
  },
};
const address = new URL(location);
if (address.searchParams.get("by") in MEASURES) measure.value = address.searchParams.get("by");

function paint(context, tower, x, y, roomy) {
  const radius = roomy ? 12 : 4.5;
  const { step, fills, darkFrom, text } = MEASURES[measure.value];
  const ring = (extra, style, width, dashes = []) => {
    context.beginPath();
    context.arc(x, y, radius + extra, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: style, lineWidth: width });
    context.setLineDash(dashes);
  };
  const doubtful = tower.unknown > 0 || !tower.grade;
  ring(0, doubtful ? inks.ink : inks.edge, doubtful && roomy ? 1.5 : 1, doubtful ? [3, 2] : []);
  context.fillStyle = tower.grade ? fills[step(tower)] : inks.surface;
  context.fill();
  context.stroke();
  if (tower.hazard) {
    ring(4, inks.bad, 2.5);
    context.stroke();
  }
  if (!roomy) return;
  const ink = !tower.grade ? inks.quiet : step(tower) >= darkFrom ? "#fff" : "#1b1b1b";
  label(context, tower.grade ? text(tower) : "?", x, y, ink);
}

function describe(tower) {
  const state = [
    tower.grade ? `Worst grade ${tower.grade}. A string is at ${tower.limitPct}% of its limit.` : "No grade.",
    tower.grade && tower.unknown && `Strings with no grade: ${tower.unknown}.`,
    tower.hazard && "Flashover, high current or heavy activity.",
  ];
  return element(
    "div",
    {},
    element("a", { href: `/towers/${tower.id}` }, `${tower.line.name} · ${tower.name}`),
    element("p", {}, state.filter(Boolean).join(" ")),
    element("a", { href: `/lines/${tower.line.id}/strip` }, "The line, month by month"),
  );
}

// Where marks overlap, the worst shows, and an unknown tower outranks a clean one.
function severity(tower) {
  const { step, darkFrom } = MEASURES[measure.value];
  return 10 * tower.hazard + (tower.grade ? step(tower) : darkFrom - 0.5);
}
const towersOf = ({ lines }) =>
  lines
    .flatMap((line) =>
      line.towers.map(([id, name, latitude, longitude, grade, unknown, hazard], at) => (
        { id, name, at: [latitude, longitude], grade, unknown, hazard, line, limitPct: line.limit_pct[at] }
      )),
    )
    .sort((a, b) => severity(a) - severity(b));

let network = await call("/api/v1/map");
const towers = towersOf(network);
if (network.towers_without_position) {
  document.querySelector("[data-unplaced]").textContent =
    `Towers left off for having no position: ${network.towers_without_position}.`;
}
box.hidden = !towers.length;
document.querySelector("[data-nothing]").hidden = towers.length > 0;

if (towers.length) {
  const map = openMap(box);
  const fitChosen = () => {
    const chosen = towers.filter((tower) => tower.line.name === chooser.value);
    fit(map, (chosen.length ? chosen : towers).map((tower) => tower.at));
  };
  chooser.value = address.searchParams.get("line") ?? "";
  const view = address.searchParams.get("at")?.split(",").map(Number);
  if (view?.length === 3 && view.every(Number.isFinite)) map.setView(view.slice(0, 2), view[2]);
  else fitChosen();
  chooser.addEventListener("change", fitChosen);
  const keepView = () => {
    const { lat, lng } = map.getCenter();
    address.search = new URLSearchParams({ line: chooser.value, by: measure.value, at: [lat.toFixed(5), lng.toFixed(5), map.getZoom()] });
    history.replaceState(null, "", address);
  };
  map.on("moveend", keepView);
  addWires(map, network);
  const setMarks = addMarks(map, towers, paint, describe);
  const redraw = (now) => {
    setMarks(towersOf((network = now)));
    for (const key of document.querySelectorAll("[data-key]")) key.hidden = key.dataset.key !== measure.value;
  };
  redraw(network);
  measure.addEventListener("change", () => (redraw(network), keepView()));
  document.addEventListener("htmx:after:swap", () => call("/api/v1/map").then(redraw, (refusal) => noteAnswer(refusal.status)));
  box.dataset.drawn = towers.length;
}
