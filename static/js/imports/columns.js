// Which column of a file was taken for what, and the rows that were not used.
import { element } from "../elements.js";

const SHOWN_SPANS = 12;

export function tableOf(label, headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  const head = element("thead", {}, row("th", headings));
  const table = element("table", {}, head, element("tbody", {}, ...rows.map((cells) => row("td", cells))));
  return element("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: label }, table);
}

function choice(label, options, chosen, onChange) {
  const listed = options.map(([value, text]) => new Option(text, value, false, value === (chosen ?? "")));
  const select = element("select", { ariaLabel: label, disabled: !onChange }, ...listed);
  select.addEventListener("change", () => onChange(select.value));
  return element("span", { className: "field" }, select);
}

function columnRow(column, fields, match) {
  const name = column.heading || `Column ${column.key.slice(1)}`;
  const targets = [["", "Not used"], ...fields.map((each) => [each.name, each.label])];
  const units = (fields.find((each) => each.name === column.field)?.units ?? []).map((unit) => [unit, unit]);
  if (units.length && !column.unit) units.unshift(["", "Choose"]);
  const remark = column.unused_because ?? (column.matched_by === "memory" ? "As matched before." : "");
  return [
    [element("strong", {}, name), element("small", {}, remark)],
    choice(`${name} is taken for`, targets, column.field, match && ((field) => match(column.key, field))),
    units.length > 1
      ? choice(`Unit of ${name}`, units, column.unit, match && ((unit) => match(column.key, column.field, unit)))
      : (column.unit ?? ""),
    column.first_values.join(" · "),
  ];
}

function unusedRows({ why, count, spans }, noun) {
  const numbers = spans.slice(0, SHOWN_SPANS).map(([first, last]) => (first === last ? first : `${first}–${last}`));
  const rest = spans.length > SHOWN_SPANS ? ` and others, ${count.toLocaleString("en")} in all` : "";
  return element("li", {}, `${noun}${count > 1 ? "s" : ""} ${numbers.join(", ")}${rest}: ${why}`);
}

/** `match` is told of each change. Without it the columns cannot be changed. */
export function columnsOf({ columns, fields, unused_rows: unused, noun }, match) {
  const inOrder = [...columns.filter((each) => each.field), ...columns.filter((each) => !each.field)];
  const rows = inOrder.map((column) => columnRow(column, fields, match));
  const parts = [element("h3", {}, "Columns"), tableOf("Columns", ["In the file", "Taken for", "Unit", "First values"], rows)];
  if (!unused.length) return parts;
  const listed = element("ul", { className: "log" }, ...unused.map((each) => unusedRows(each, noun)));
  return [element("h3", {}, `${noun}s not used`), listed, ...parts];
}
