// The current itself, for a waveform picked on the trend or a span zoomed in on.
import { axis, chart, colour } from "../charts.js";
import { clock } from "../trend.js";
import { whenReady } from "./ready.js";

const WAVEFORM_S = 0.2;
const WIDEST_S = 1;

export function offerSamples(box, api, trend) {
  const [heading, waiting, frame] = box.children;
  let [plot, latest] = [null, 0];

  async function show(startS, endS) {
    const asked = ++latest;
    box.hidden = waiting.hidden = false;
    heading.textContent = `The current at ${clock(startS)}`;
    waiting.textContent = "Reading the original...";
    const told = (share) => (waiting.textContent = `Reading the original... ${Math.round(100 * share)}%`);
    const answer = await whenReady(`${api}/samples?at_s=${Math.floor(startS)}`, told).catch((error) => {
      waiting.textContent = error.message;
    });
    if (!answer || asked !== latest) return;
    const { start_s: firstS, step_s: stepS, current_ma: current } = answer.excerpt;
    const data = [current.map((value, at) => 1000 * (firstS + at * stepS - startS)), current];
    plot ??= chart(
      frame,
      {
        scales: { x: { time: false } },
        axes: [axis({ label: "ms" }), axis({ label: "Current, mA", size: 56 })],
        series: [{ label: "ms" }, { label: "Current", stroke: colour("accent"), width: 1.25 }],
      },
      data,
    );
    plot.setData(data, false);
    plot.setScale("x", { min: 0, max: 1000 * (endS - startS) });
    waiting.hidden = true;
    box.scrollIntoView({ block: "nearest" });
  }

  trend.on("pick", (atS) => show(atS, atS + WAVEFORM_S));
  trend.on("span", ({ start_s: startS, end_s: endS }) => endS - startS <= WIDEST_S && show(startS, endS));
}
