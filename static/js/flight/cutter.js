// Cutting one long video into clips by hand.
import { call, Refusal } from "../api.js";
import { clearRefusal, showRefusal } from "../elements.js";

const TIME = String.raw`(\d+(?::\d+){0,2}(?:[.,]\d+)?)?`;
const SPAN = new RegExp(String.raw`^\s*${TIME}\s*(?:-|–|to)\s*${TIME}\s*$`);

const shown = (seconds) =>
  `${Math.floor(seconds / 60)}:${(+(seconds % 60).toFixed(1) + "").replace(/^(\d)\b/, "0$1")}`;
const secondsIn = (time) =>
  time ? time.split(":").reduce((sum, step) => 60 * sum + +step.replace(",", "."), 0) : null;

function partsIn(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const times = line.match(SPAN);
    if (!times) throw new Refusal({ detail: `“${line}” is not a span. Write it like 0:12 - 0:25.` });
    return { start_s: secondsIn(times[1]), end_s: secondsIn(times[2]) };
  });
}

/** `file` is the crew's own copy, if the page has it; else the upload is played. */
export function editCuts(dialog, clip, file, parts, done) {
  const [form, video, advice] = ["form", "video", "[data-unplayable]"].map((part) => dialog.querySelector(part));
  const { spans } = form.elements;
  const edges = (part) => [shown(part.start_s ?? 0), part.end_s ? shown(part.end_s) : ""];
  spans.value = parts.map((part) => `${edges(part).join(" - ")}\n`).join("");
  spans.rows = 5;
  dialog.querySelector("h2").textContent = `Cut ${clip.filename}`;
  clearRefusal(form);
  advice.hidden = !(video.hidden = false);
  video.onerror = () => (advice.hidden = !(video.hidden = true));
  const url = (video.src = file ? URL.createObjectURL(file) : `/api/v1/clips/${clip.id}/original`);
  form.onclick = ({ target }) => {
    const [text, now] = [spans.value.trim(), shown(video.currentTime)];
    if (target.dataset.mark === "start") spans.value = `${text}\n${now} - `.trimStart();
    if (target.dataset.mark === "end") spans.value = `${text.replace(/-[^-]*$/, "")}- ${now}\n`;
  };
  form.onsubmit = async (event) => {
    if (!event.submitter.value) return;
    event.preventDefault();
    try {
      await call(`/api/v1/clips/${clip.id}/parts`, "PUT", { parts: partsIn(spans.value) });
      dialog.close();
      done();
    } catch (refusal) {
      showRefusal(form, refusal);
    }
  };
  dialog.onclose = () => {
    video.pause();
    URL.revokeObjectURL(url);
  };
  dialog.showModal();
}
