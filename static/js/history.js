// A string's ESDD over the grade bands: readings, washes, the estimate and its limit. Rain goes below.
import { axis, chart, colour, faded, uPlot } from "./charts.js";
import { whenDrawn } from "./live.js";

const GRADES = ["0", "I", "II", "III", "IV"];
const DAY_S = 86400;
const RAIN_ALONE_DAYS = 365;
const AXIS_PX = { size: 48, labelSize: 18 };
const LABEL_GAP_PX = 40;
const seconds = (text) => Date.parse(text) / 1000;

function draw(box) {
  const data = JSON.parse(box.dataset.history);
  const timed = (rows) => rows.map((row) => ({ ...row, at: seconds(row.at) }));
  const readings = timed(data.readings.filter((reading) => reading.esdd_mg_cm2));
  const [past, points] = [timed(data.past), timed(data.points)];
  const course = [...past, ...points.filter((point) => point.at > (past.at(-1)?.at ?? 0))];
  const estimates = [...readings, ...course].sort((a, b) => a.at - b.at);
  const rain = data.rain.map((row) => [seconds(row.day), row.rain_mm]);
  const events = timed(data.events.filter((event) => !event.voided));
  const now = Date.now() / 1000;
  const since = estimates[0]?.at ?? Math.min(now, rain.at(-1)[0]) - RAIN_ALONE_DAYS * DAY_S;
  const first = Math.min(since, ...events.map((event) => event.at).filter((at) => at > since - 400 * DAY_S));
  const last = Math.max(now, estimates.at(-1)?.at ?? 0);
  const span = [first - Math.max(DAY_S, 0.04 * (last - first)), last + (points.length ? 0 : 5 * DAY_S)];
  const dayOf = (timeZone) => (at) =>
    at === null ? "–" : new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone }).format(at * 1000);
  const day = dayOf(box.dataset.zone);
  const days = axis({ space: 110, size: 32, values: (plot, ticks) => ticks.map(day) });
  const shownRain = rain.filter(([at]) => at >= span[0]);
  return [
    data.has_esdd && drawEsdd(box, data, { readings, course, estimates, events, now, span, day, days }),
    rain.length && drawRain(box, shownRain, span, days, dayOf("UTC")),
  ].filter(Boolean);
}

function drawRain(box, rain, span, days, day) {
  const bars = { label: "Rain, mm", fill: colour("accent"), width: 0, points: { show: false } };
  return chart(
    box,
    {
      height: 120,
      padding: [8, 34, 0, 0],
      cursor: { drag: { x: false } },
      scales: { x: { range: span }, y: { range: (plot, least, most) => [0, 10 * Math.ceil((most || 1) / 10)] } },
      axes: [days, axis({ label: "Rain, mm", space: 28, ...AXIS_PX })],
      series: [
        { label: "Day", value: (plot, at) => day(at) },
        { ...bars, paths: uPlot.paths.bars({ size: [1, 3, 2] }), value: (plot, mm) => mm?.toFixed(1) ?? "–" },
      ],
    },
    [0, 1].map((part) => rain.map((row) => row[part])),
  );
}

function drawEsdd(box, data, { readings, course, estimates, events, now, span, day, days }) {
  const edges = JSON.parse(box.dataset.edges);
  const floor = Math.min(0.015, ...estimates.map((row) => row.esdd_mg_cm2)) * 0.7;
  const ceiling = Math.max(0.4, data.limit_mg_cm2, ...estimates.map((row) => row.esdd_high)) * 1.15;
  const [ink, accent, bad, quiet, surface] = ["ink", "accent", "bad", "quiet", "surface"].map(colour);
  const fills = GRADES.map((grade) => faded(colour(`grade-${grade}`), 0.16));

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
    const along = (end, rows = course) => rows.map((point) => [x(point.at), y(point[end])]);
    trace([...along("esdd_high"), ...along("esdd_low").reverse()]);
    ctx.fillStyle = faded(quiet, 0.22);
    ctx.fill();
    line(along("esdd_high"), quiet, 1);
    const ahead = course.findLastIndex((point) => point.at <= now + DAY_S);
    line(along("esdd_mg_cm2", course.slice(0, ahead + 1)), ink, 1.5);
    line(along("esdd_mg_cm2", course.slice(Math.max(ahead, 0))), ink, 1.5, [5, 4]);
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
        days,
        axis({ label: "ESDD, mg/cm²", ...AXIS_PX, splits: () => edges, filter: (plot, ticks) => ticks }),
      ],
      series: [{ label: "Day", value: (plot, at) => day(at) }, figure("ESDD"), figure("Upper end")],
      hooks: { draw: [paint] },
    },
    ["at", "esdd_mg_cm2", "esdd_high"].map((name) => estimates.map((row) => row[name])),
  );
}

let plots = [];
whenDrawn(() => {
  const box = document.querySelector("[data-history]");
  plots.forEach((plot) => plot.destroy());
  plots = box ? draw(box) : [];
});
