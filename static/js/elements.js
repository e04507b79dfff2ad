// Building elements, always with text as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function clearRefusal(form) {
  form.querySelector("[data-outcome]").replaceChildren();
  form.querySelectorAll(".error").forEach((error) => error.remove());
  form.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
}

/** Puts each error beside its field too. */
export function showRefusal(form, refusal) {
  const note = element("div", { className: "note bad", role: "alert" }, refusal.message);
  form.querySelector("[data-outcome]").replaceChildren(note);
  for (const { field, message } of refusal.errors) {
    const input = form.elements[field];
    input?.setAttribute("aria-invalid", "true");
    input?.after(element("small", { className: "error" }, message));
    input?.closest("details")?.setAttribute("open", "");
  }
}
