// A form that sends a table to the API, and shows the counts that come back.
import { sendFile } from "./api.js";
import { clearRefusal, element, showRefusal } from "./elements.js";

function summary(counts) {
  const lines = Object.entries(counts)
    .filter(([, value]) => (Array.isArray(value) ? value.length : value))
    .map(([name, value]) => `${name.replaceAll("_", " ")}: ${value.toLocaleString("en")}`);
  return element(
    "div",
    { className: "note good" },
    "Imported. ",
    element("a", { href: location.pathname }, "See the result"),
    element("ul", {}, ...lines.map((line) => element("li", {}, line))),
  );
}

for (const form of document.querySelectorAll("[data-import]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearRefusal(form);
    event.submitter.disabled = true;
    try {
      const counts = await sendFile(form.dataset.import, form);
      form.querySelector("[data-outcome]").replaceChildren(summary(counts));
    } catch (refusal) {
      showRefusal(form, refusal);
    }
    event.submitter.disabled = false;
  });
}
