// Building elements, always with text as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** What an import did or would do. `counts` holds numbers and lists, by name. */
export function importNote(counts, isDone = true) {
  const lines = Object.entries(counts)
    .filter(([, value]) => (Array.isArray(value) ? value.length : value))
    .map(([name, value]) => element("li", {}, `${name.replaceAll("_", " ")}: ${value.toLocaleString("en")}`));
  const opening = isDone
    ? ["Imported. ", element("a", { href: location.pathname }, "See the result")]
    : ["Nothing has changed yet. Importing would give:"];
  return element("div", { className: isDone ? "note good" : "note" }, ...opening, element("ul", {}, ...lines));
}

export function clearRefusal(form) {
  form.querySelector("[data-outcome]").replaceChildren();
  form.querySelectorAll(".error").forEach((error) => error.remove());
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
}

/** Puts each error beside its field, or lists them by row. */
export function showRefusal(form, refusal) {
  const note = element("div", { className: "note bad", role: "alert" }, refusal.message);
  const rows = refusal.errors.filter((error) => error.row);
  if (rows.length) {
    const items = rows.map((e) => element("li", {}, `${e.noun ?? "Row"} ${e.row}, ${e.field}: ${e.message}`));
    note.replaceChildren("Nothing was imported. Put these right:", element("ul", {}, ...items));
  }
  form.querySelector("[data-outcome]").replaceChildren(note);
  for (const { field, message } of rows.length ? [] : refusal.errors) {
    const input = form.elements[field];
    input?.setAttribute("aria-invalid", "true");
    input?.after(element("small", { className: "error" }, message));
    input?.closest("details")?.setAttribute("open", "");
  }
}
