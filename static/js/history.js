// A string's ESDD over the grade bands: readings, washes and rain, then the forecast and its limit.
import { axis, chart, colour, faded, uPlot } from "./charts.js";
import { whenDrawn } from "./live.js";

const GRADES = ["0", "I", "II", "III", "IV"];
const DAY_S = 86400;
const HEAVY_RAIN_MM = 40;
const LABEL_GAP_PX = 40;
const seconds = (text) => Date.parse(text) / 1000;

function draw(box) {
  const data = JSON.parse(box.dataset.history);
  const edges = JSON.parse(box.dataset.edges);
  const timed = (rows) => rows.map((row) => ({ ...row, at: seconds(row.at) }));
  const readings = timed(data.readings.filter((reading) => reading.esdd_mg_cm2));
  const points = timed(data.points);
  const estimates = [...readings, ...points].sort((a, b) => a.at - b.at);
  const now = Date.now() / 1000;
  const events = timed(data.events.filter((event) => !event.voided));
  const earlier = events.filter((event) => event.at > estimates[0].at - 400 * DAY_S);
  const first = Math.min(estimates[0].at, ...earlier.map((event) => event.at));
  const last = Math.max(now, estimates.at(-1).at);
  const span = [first - Math.max(DAY_S, 0.04 * (last - first)), last + (points.length ? 0 : 5 * DAY_S)];
  const floor = Math.min(0.015, ...estimates.map((row) => row.esdd_mg_cm2)) * 0.7;
  const ceiling = Math.max(0.4, data.limit_mg_cm2, ...estimates.map((row) => row.esdd_high)) * 1.15;
  const [ink, accent, bad, quiet, surface] = ["ink", "accent", "bad", "quiet", "surface"].map(colour);
  const fills = GRADES.map((grade) => faded(colour(`grade-${grade}`), 0.16));
  const dayOf = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: box.dataset.zone });
  const day = (at) => (at === null ? "–" : dayOf.format(at * 1000));

  function paint(plot) {
    const { ctx, bbox } = plot;
    const [px, right, bottom] = [uPlot.pxRatio, bbox.left + bbox.width, bbox.top + bbox.height];
    const x = (at) => plot.valToPos(at, "x", true);
    const y = (esdd) => plot.valToPos(Math.max(esdd, floor), "y", true);
    const shown = (at) => at >= span[0] && at <= span[1];
    const trace = (corners) => {
      ctx.beginPath();
      corners.forEach((corner) => ctx.lineTo(...corner));
    };
    const line = (corners, style, width = 2, dash = []) => {
      trace(corners);
      Object.assign(ctx, { strokeStyle: style, lineWidth: width * px });
      ctx.setLineDash(dash.map((length) => length * px));
      ctx.stroke();
    };
    const write = (text, left, top, style, textAlign) => {
      Object.assign(ctx, { fillStyle: style, textAlign });
      ctx.fillText(text, left, top);
    };
    const labelled = [];
    const mark = (at, label, style, dash) => {
      if (!shown(at)) return;
      line([[x(at), bbox.top], [x(at), bottom]], style, 1.5, dash);
      const row = [0, 1].find((row) => labelled.every((l) => l.row !== row || Math.abs(l.x - x(at)) > LABEL_GAP_PX * px));
      if (row === undefined) return;
      labelled.push({ row, x: x(at) });
      write(label, x(at), bbox.top - (8 + 13 * row) * px, style, "center");
    };

    ctx.save();
    ctx.textBaseline = "middle";
    const bounds = [floor, ...edges, ceiling].map(y);
    GRADES.forEach((grade, index) => {
      ctx.fillStyle = fills[index];
      ctx.fillRect(bbox.left, bounds[index + 1], bbox.width, bounds[index] - bounds[index + 1]);
      write(grade, right + 6 * px, (bounds[index] + bounds[index + 1]) / 2, ink, "left");
    });
    for (const rain of data.rain.filter((rain) => shown(seconds(rain.day)))) {
      const height = 0.15 * bbox.height * Math.min(1, rain.rain_mm / HEAVY_RAIN_MM);
      line([[x(seconds(rain.day)), bottom], [x(seconds(rain.day)), bottom - height]], faded(accent, 0.6));
    }
    const along = (end) => points.map((point) => [x(point.at), y(point[end])]);
    trace([...along("esdd_high"), ...along("esdd_low").reverse()]);
    ctx.fillStyle = faded(quiet, 0.22);
    ctx.fill();
    line(along("esdd_high"), quiet, 1);
    line(along("esdd_mg_cm2"), ink, 1.5, [5, 4]);
    line([[bbox.left, y(data.limit_mg_cm2)], [right, y(data.limit_mg_cm2)]], bad, 1.5);
    write("Limit", bbox.left + 4 * px, y(data.limit_mg_cm2) - 8 * px, bad, "left");
    mark(now, "Today", quiet, [2, 3]);
    if (data.due_on && seconds(data.due_on) > now) mark(seconds(data.due_on), "Due", bad, [6, 3]);
    for (const { at, kind } of events.toReversed()) mark(at, ...(kind === "wash" ? ["Wash", accent] : ["Flashover", bad]));
    for (const reading of readings) {
      const [left, top, size] = [x(reading.at), y(reading.esdd_mg_cm2), 4.5 * px];
      line([[left, y(reading.esdd_low)], [left, y(reading.esdd_high)]], ink, 1.5);
      ctx.beginPath();
      if (reading.source === "swab") ctx.rect(left - size, top - size, 2 * size, 2 * size);
      else ctx.arc(left, top, size, 0, 2 * Math.PI);
      ctx.fillStyle = reading.trusted ? ink : surface;
      ctx.fill();
      ctx.stroke();
    }
    ctx.restore();
  }

  const figure = (label) => ({ label, paths: () => null, points: { show: false }, value: (plot, esdd) => esdd?.toFixed(3) ?? "–" });
  return chart(
    box,
    {
      height: 310,
      padding: [30, 34, 0, 0],
      cursor: { drag: { x: false }, points: { show: false } },
      legend: { markers: { show: false } },
      scales: { x: { range: span }, y: { distr: 3, range: () => [floor, ceiling] } },
      axes: [
        axis({ space: 110, size: 32, values: (plot, ticks) => ticks.map(day) }),
        axis({ label: "ESDD, mg/cm²", size: 48, labelSize: 18, splits: () => edges, filter: (plot, ticks) => ticks }),
      ],
      series: [{ label: "Day", value: (plot, at) => day(at) }, figure("ESDD"), figure("Upper end")],
      hooks: { draw: [paint] },
    },
    ["at", "esdd_mg_cm2", "esdd_high"].map((name) => estimates.map((row) => row[name])),
  );
}

let plot;
whenDrawn(() => {
  const box = document.querySelector("[data-history]");
  plot?.destroy();
  plot = box && draw(box);
});
