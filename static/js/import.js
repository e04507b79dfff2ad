// A form that sends a table to the API, and shows the counts that come back.
import { sendFile } from "./api.js";
import { clearRefusal, importNote, showRefusal } from "./elements.js";

for (const form of document.querySelectorAll("[data-import]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearRefusal(form);
    event.submitter.disabled = true;
    try {
      const counts = await sendFile(form.dataset.import, form);
      form.querySelector("[data-outcome]").replaceChildren(importNote(counts));
    } catch (refusal) {
      showRefusal(form, refusal);
    }
    event.submitter.disabled = false;
  });
}
