// A string's ESDD over time, with intervals and washes, over the grade bands.
import { axis, chart, colour, faded, uPlot } from "./charts.js";

const GRADES = ["0", "I", "II", "III", "IV"];
const DAY_S = 86400;

function draw(box) {
  const { readings, washes } = JSON.parse(box.dataset.history);
  const edges = JSON.parse(box.dataset.edges);
  const column = (index) => readings.map((reading) => reading[index]);
  const times = [...column(0), ...washes];
  const margin = Math.max(DAY_S, 0.05 * (Math.max(...times) - Math.min(...times)));
  const floor = Math.min(0.015, ...column(1).filter(Boolean)) * 0.9;
  const ceiling = Math.max(0.45, ...column(3)) * 1.1;
  const [ink, accent] = [colour("ink"), colour("accent")];
  const fills = GRADES.map((grade) => faded(colour(`grade-${grade}`), 0.22));
  const dayOf = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: box.dataset.zone });
  const day = (seconds) => (seconds === null ? "–" : dayOf.format(seconds * 1000));

  function background(plot) {
    const { ctx, bbox } = plot;
    const y = (esdd) => plot.valToPos(esdd, "y", true);
    const stroke = (seconds, from, to, style) => {
      ctx.fillStyle = style;
      ctx.fillRect(plot.valToPos(seconds, "x", true) - uPlot.pxRatio, from, 2 * uPlot.pxRatio, to - from);
    };
    const bounds = [floor, ...edges, ceiling].map(y);
    ctx.save();
    ctx.textAlign = "left";
    ctx.textBaseline = "middle";
    GRADES.forEach((grade, index) => {
      ctx.fillStyle = fills[index];
      ctx.fillRect(bbox.left, bounds[index + 1], bbox.width, bounds[index] - bounds[index + 1]);
      ctx.fillStyle = ink;
      ctx.fillText(grade, bbox.left + bbox.width + 6, (bounds[index] + bounds[index + 1]) / 2);
    });
    for (const [at, low, , high] of readings) stroke(at, y(high), y(Math.max(low, floor)), ink);
    ctx.textAlign = "center";
    for (const at of washes) {
      stroke(at, bbox.top, bbox.top + bbox.height, accent);
      ctx.fillText("Wash", plot.valToPos(at, "x", true), bbox.top - 8 * uPlot.pxRatio);
    }
    ctx.restore();
  }

  chart(
    box,
    {
      height: 270,
      padding: [20, 30, 0, 0],
      cursor: { drag: { x: false } },
      scales: {
        x: { range: [Math.min(...times) - margin, Math.max(...times) + margin] },
        y: { distr: 3, range: () => [floor, ceiling] },
      },
      axes: [
        axis({ space: 120, size: 32, values: (plot, ticks) => ticks.map(day) }),
        axis({ label: "ESDD, mg/cm²", splits: () => edges, filter: (plot, ticks) => ticks }),
      ],
      series: [
        { label: "Day", value: (plot, seconds) => day(seconds) },
        { label: "ESDD", stroke: ink, paths: () => null, points: { show: true, size: 9, fill: ink } },
      ],
      hooks: { drawAxes: [background] },
    },
    [column(0), column(2)],
  );
}

document.querySelectorAll("[data-history]").forEach(draw);
