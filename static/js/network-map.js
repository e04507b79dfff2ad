// Lines and towers by worst grade. The view is kept in the address.
import { call } from "./api.js";
import { colour } from "./colours.js";
import { element } from "./elements.js";
import { noteAnswer } from "./live.js";
import { addMarks, addWires, fit, label, openMap } from "./maps.js";

const GRADES = ["0", "I", "II", "III", "IV"];
const box = document.querySelector(".map");
const chooser = document.querySelector("select[name=line]");
const inks = Object.fromEntries(["surface", "quiet", "edge", "bad", "ink"].map((name) => [name, colour(name)]));
const fills = Object.fromEntries(GRADES.map((grade) => [grade, colour(`grade-${grade}`)]));

function paint(context, tower, x, y, roomy) {
  const radius = roomy ? 11 : 4.5;
  const ring = (extra, style, width, dashes = []) => {
    context.beginPath();
    context.arc(x, y, radius + extra, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: style, lineWidth: width });
    context.setLineDash(dashes);
  };
  const doubtful = tower.unknown > 0 || !tower.grade;
  ring(0, doubtful ? inks.ink : inks.edge, doubtful && roomy ? 1.5 : 1, doubtful ? [3, 2] : []);
  context.fillStyle = fills[tower.grade] ?? inks.surface;
  context.fill();
  context.stroke();
  if (tower.hazard) {
    ring(4, inks.bad, 2.5);
    context.stroke();
  }
  if (!roomy) return;
  const ink = !tower.grade ? inks.quiet : GRADES.indexOf(tower.grade) > 2 ? "#fff" : "#1b1b1b";
  label(context, tower.grade ?? "?", x, y, ink);
}

function describe(tower) {
  const state = [
    tower.grade ? `Worst grade ${tower.grade}.` : "No grade.",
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
const severity = (tower) => 10 * tower.hazard + (tower.grade ? GRADES.indexOf(tower.grade) : 2.5);
const towersOf = ({ lines }) =>
  lines
    .flatMap((line) =>
      line.towers.map(([id, name, latitude, longitude, grade, unknown, hazard]) => (
        { id, name, at: [latitude, longitude], grade, unknown, hazard, line }
      )),
    )
    .sort((a, b) => severity(a) - severity(b));

const network = await call("/api/v1/map");
const towers = towersOf(network);
if (network.towers_without_position) {
  document.querySelector("[data-unplaced]").textContent =
    `Towers left off for having no position: ${network.towers_without_position}.`;
}
box.hidden = !towers.length;
document.querySelector("[data-nothing]").hidden = towers.length > 0;

if (towers.length) {
  const map = openMap(box);
  const address = new URL(location);
  const fitChosen = () => {
    const chosen = towers.filter((tower) => tower.line.name === chooser.value);
    fit(map, (chosen.length ? chosen : towers).map((tower) => tower.at));
  };
  chooser.value = address.searchParams.get("line") ?? "";
  const view = address.searchParams.get("at")?.split(",").map(Number);
  if (view?.length === 3 && view.every(Number.isFinite)) map.setView(view.slice(0, 2), view[2]);
  else fitChosen();
  chooser.addEventListener("change", fitChosen);
  map.on("moveend", () => {
    const { lat, lng } = map.getCenter();
    address.search = new URLSearchParams({ line: chooser.value, at: [lat.toFixed(5), lng.toFixed(5), map.getZoom()] });
    history.replaceState(null, "", address);
  });
  addWires(map, network);
  const setMarks = addMarks(map, towers, paint, describe);
  document.addEventListener("htmx:after:swap", () =>
    call("/api/v1/map").then((now) => setMarks(towersOf(now)), (refusal) => noteAnswer(refusal.status)),
  );
  box.dataset.drawn = towers.length;
}
