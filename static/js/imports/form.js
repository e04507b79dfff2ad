// Shows how a file is read and what it would change, and imports it only once that has been seen.
import { ChangedFile, follow, Refusal, sendBody } from "../api.js";
import { clearRefusal, element, showRefusal } from "../elements.js";
import { columnsOf } from "./columns.js";
import { faultsOf, summaryOf } from "./outcome.js";

const QUICK_BYTES = 200_000;

function setUp(form) {
  const [chooser, outcome, reading] = ["[type=file]", "[data-outcome]", "[data-reading]"].map((each) => form.querySelector(each));
  const importButton = form.querySelector("[value=import]");
  const matches = new Map();
  let edition = 0;

  /** A large file is left to a job, if there is one for its kind. */
  async function answerTo(file, preview) {
    const query = [
      ...[...new FormData(form)].filter(([name, value]) => name !== "file" && value),
      ...[...matches].map(([key, target]) => ["match", `${key}=${target}`]),
      ...Object.entries({ filename: file.name, preview }),
    ];
    if (file.size <= QUICK_BYTES || !form.dataset.job) return sendBody(form.dataset.import, query, file);
    const bar = outcome.appendChild(element("progress", { ariaLabel: "Working through the file" }));
    const { id } = await sendBody(form.dataset.job, query, file);
    const job = await follow(`/api/v1/jobs/${id}`, (share) => (bar.value = share));
    if (job.error) throw new Refusal(job.result ?? { detail: job.error });
    return job.result;
  }

  function match(key, field, unit) {
    for (const [other, target] of matches) {
      if (field && target.split(":")[0] === field) matches.delete(other);
    }
    matches.set(key, unit ? `${field}:${unit}` : field);
  }

  function showReading(table, isDone) {
    const focused = reading.contains(document.activeElement) && document.activeElement.ariaLabel;
    reading.replaceChildren(...(table ? columnsOf(table, isDone ? null : match) : []));
    [...reading.querySelectorAll("select")].find((each) => each.ariaLabel === focused)?.focus();
  }

  /** Matches are kept for a corrected file, but not for one with other headings. */
  function dropsMatches(table) {
    const gone = [...matches.keys()].filter((key) => table?.columns.every((each) => each.key !== key));
    gone.forEach((key) => matches.delete(key));
    return gone.length > 0;
  }

  function refuse(refusal) {
    // A question that several rows raise is put beside its field once.
    const asked = [...new Map(refusal.errors.map((each) => [each.field, each])).values()];
    showRefusal(form, { message: refusal.message, errors: asked.filter((each) => !each.row || form.elements[each.field]?.tagName === "SELECT") });
    if (refusal.errors.length) outcome.replaceChildren(faultsOf(refusal, form));
    showReading(refusal.table, false);
  }

  async function send(isReal) {
    const sent = ++edition;
    importButton.hidden = true;
    clearRefusal(form);
    outcome.append(isReal ? "Importing..." : "Reading the file...");
    try {
      const summary = await answerTo(chooser.files[0], !isReal);
      if (sent !== edition) return;
      outcome.replaceChildren(...summaryOf(summary, isReal, form.dataset.zone));
      showReading(summary.table, isReal);
      if (summary.towers_added && !summary.strings_added) form.querySelector("details").open = true;
      importButton.hidden = isReal;
      if (isReal) {
        matches.clear();
        form.reset(); // The answers were about that file alone.
      }
    } catch (refusal) {
      if (sent !== edition) return;
      if (dropsMatches(refusal.table)) return send(false);
      refuse(refusal);
      if (refusal instanceof ChangedFile) {
        chooser.value = "";
        if (navigator.userActivation?.isActive) chooser.click();
      }
    }
  }

  // Otherwise choosing the same file again, once it is corrected, would not count as a change.
  chooser.addEventListener("click", () => {
    chooser.value = "";
    importButton.hidden = true;
  });
  form.addEventListener("input", () => {
    edition++;
    importButton.hidden = true;
  });
  form.addEventListener("change", () => chooser.files.length && send(false));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter === importButton);
  });
  if (chooser.files.length) send(false); // On a slow link it is chosen before this script arrives.
}

document.querySelectorAll("[data-import]").forEach(setUp);
