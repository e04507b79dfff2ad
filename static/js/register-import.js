// Shows what a register file would change, and imports it only once that has been seen.
import { follow, Refusal, sendFile } from "./api.js";
import { clearRefusal, element, importNote, showRefusal } from "./elements.js";

const form = document.querySelector("[data-register-import]");

const QUICK_BYTES = 200_000;

/** A large file is left to a job, whose progress shows meanwhile. */
async function summaryOf(preview) {
  if (form.elements.file.files[0].size <= QUICK_BYTES) {
    return sendFile("/api/v1/assets/import", form, undefined, { preview });
  }
  const bar = element("progress", { ariaLabel: "Working through the file" });
  form.querySelector("[data-outcome]").append(bar);
  const { id } = await sendFile("/api/v1/assets/import-jobs", form, undefined, { preview });
  const job = await follow(`/api/v1/jobs/${id}`, (share) => (bar.value = share));
  if (job.error) throw new Refusal(job.result ?? { detail: job.error });
  return job.result;
}

function changeTable(changes) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = changes.map(({ subject, field, old, new: now }) =>
    row("td", subject, field ?? "New", field ? `${old ?? "blank"} → ${now}` : now),
  );
  const head = element("thead", {}, row("th", "The first of each kind", "Change", "Value"));
  const table = element("table", {}, head, element("tbody", {}, ...rows));
  return element("div", { className: "scroll", tabIndex: 0 }, table);
}

function show({ warnings, changes, ignored_columns: ignored, ...counts }, isDone) {
  const unused = ignored.length ? [`Not used: ${ignored.join(", ")}.`] : [];
  form.querySelector("[data-outcome]").replaceChildren(
    importNote(counts, isDone),
    ...[...warnings, ...unused].map((text) => element("p", { className: "note warn" }, text)),
    ...(isDone || !changes.length ? [] : [changeTable(changes)]),
  );
}

if (form) {
  const importButton = form.querySelector("[value=import]");
  let edition = 0;

  async function send(isReal) {
    const sent = ++edition;
    importButton.hidden = true;
    clearRefusal(form);
    form.querySelector("[data-outcome]").append(isReal ? "Importing..." : "Reading the file...");
    try {
      const summary = await summaryOf(!isReal);
      if (sent !== edition) return;
      show(summary, isReal);
      if (summary.towers_added && !summary.strings_added) form.querySelector("details").open = true;
      importButton.hidden = isReal;
    } catch (refusal) {
      if (sent === edition) showRefusal(form, refusal);
    }
  }

  form.addEventListener("input", () => {
    edition++;
    importButton.hidden = true;
  });
  form.addEventListener("change", () => form.elements.file.files.length && send(false));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter === importButton);
  });
}
