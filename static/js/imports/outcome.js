// What an import did, would do, or was refused for.
import { element } from "../elements.js";
import { tableOf } from "./columns.js";

const SHOWN_FAULTS = 8;
const LABELS = { rain_mm: "Rain in all, mm", last_washed: "Last washed" };

function words(name) {
  return LABELS[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

function list(lines) {
  return element("ul", {}, ...lines.map((line) => element("li", {}, line)));
}

export function summaryOf({ warnings, changes = [], ignored_columns, table, import_id, ...counts }, isDone, timeZone) {
  const shown = (name, value) =>
    name.endsWith("_hour")
      ? new Date(value).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone })
      : Array.isArray(value) ? value.join(", ") : value.toLocaleString("en");
  const lines = Object.entries(counts)
    .filter(([name, value]) => value || name === "rain_mm")
    .map(([name, value]) => `${words(name)}: ${shown(name, value)}`);
  if (ignored_columns.length) lines.push(`Columns not used: ${ignored_columns.length}`);
  const link = (href, text) => element("a", { href }, text);
  const opening = isDone
    ? ["Imported. ", link(location.pathname, "See the result"), ", or ", link("/imports", "undo it"), "."]
    : ["Nothing has changed yet. Importing would give:"];
  const rows = changes.map(({ subject, field, old, new: now }) =>
    field ? [subject, words(field), `${old ?? "blank"} → ${now}`] : [subject, "New", now],
  );
  return [
    element("div", { className: isDone ? "note good" : "note" }, ...opening, list(lines)),
    ...warnings.map((text) => element("p", { className: "note warn" }, text)),
    ...(isDone || !rows.length ? [] : [tableOf("Changes", ["The first of each kind", "Change", "Value"], rows)]),
  ];
}

/** The first few of each field come first, so that one repeated mistake hides no other. */
export function faultsOf({ errors, table }, form) {
  const labelOf = (name) =>
    form.elements[name]?.closest("label").firstElementChild.textContent ??
    table?.fields.find((each) => each.name === name)?.label ??
    words(name);
  const [first, rest, seen] = [[], [], new Map()];
  for (const { row, noun, field, message } of errors) {
    seen.set(field, (seen.get(field) ?? 0) + 1);
    const place = row ? `${noun ?? "Row"} ${row} · ` : "";
    (seen.get(field) <= SHOWN_FAULTS ? first : rest).push(`${place}${labelOf(field)}: ${message}`);
  }
  const more = element("details", {}, element("summary", {}, `${rest.length.toLocaleString("en")} more`), list(rest));
  const parts = ["Nothing was imported. Put these right:", list(first), ...(rest.length ? [more] : [])];
  return element("div", { className: "note bad", role: "alert" }, ...parts);
}
