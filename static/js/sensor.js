// A sensor's last minutes, kept up to date, and its last week.
import { call } from "./api.js";
import { axis, chart, colour, uPlot } from "./charts.js";
import { noteAnswer, whenDrawn } from "./live.js";

const PERIOD_S = 600;
const WEEK_OF_PERIODS = 1008;
const TICKS = [
  [86400, "{D} {MMM}", null, null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
];

function plot(box, zone, curves, data) {
  const fromZero = { range: (plot, low, high) => [0, high * 1.05 || 1] };
  const humid = curves.some((curve) => curve.scale === "pct");
  box.replaceChildren();
  return chart(
    box,
    {
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
      scales: { y: fromZero, pct: { range: [0, 100] } },
      axes: [
        axis({ values: TICKS, space: 70 }),
        axis({ label: "Peak, mA", size: 44 }),
        ...(humid ? [axis({ scale: "pct", side: 1, size: 40, grid: { show: false } })] : []),
      ],
      series: [{ label: "Time", value: "{D} {MMM} {HH}:{mm}:{ss}" }, ...curves],
    },
    data,
  );
}

let recent, week, weekDrawnAt;

async function drawRecent({ dataset }, box) {
  const { time_s: times, peak_ma: peaks } = await call(`${dataset.sensor}/recent`);
  recent ??= plot(box, dataset.zone, [{ label: "Peak", stroke: colour("accent"), width: 1.25 }], [times, peaks]);
  recent.setData([times, peaks]);
}

async function drawWeek({ dataset }, box) {
  if (Date.now() < weekDrawnAt + 1000 * PERIOD_S) return;
  const { items } = await call(`${dataset.sensor}/summaries?limit=${WEEK_OF_PERIODS}`);
  weekDrawnAt = Date.now();
  if (items.length < 2) return;
  const byTime = new Map(items.map((item) => [Date.parse(item.at) / 1000, item]));
  const last = Math.max(...byTime.keys());
  const first = Math.max(Math.min(...byTime.keys()), last - WEEK_OF_PERIODS * PERIOD_S);
  // Every period has a place, so that a silence shows as a gap.
  const times = Array.from({ length: (last - first) / PERIOD_S + 1 }, (_, n) => first + n * PERIOD_S);
  const column = (name) => times.map((time) => byTime.get(time)?.[name] ?? null);
  const curves = [
    { label: "Highest", stroke: colour("grade-III") },
    { label: "Median", stroke: colour("accent") },
    { label: "Humidity, %", stroke: colour("quiet"), scale: "pct", dash: [4, 4] },
  ].map((curve) => ({ ...curve, points: { show: false } }));
  const columns = ["highest_ma", "median_ma", "humidity_pct"].map(column);
  week?.destroy();
  week = plot(box, dataset.zone, curves, [times, ...columns]);
}

whenDrawn(() => {
  const sensor = document.querySelector("[data-sensor]");
  if (!sensor) return;
  const drawing = [drawRecent(sensor, sensor.querySelector("[data-recent]")), drawWeek(sensor, sensor.querySelector("[data-week]"))];
  Promise.all(drawing).catch((refusal) => noteAnswer(refusal.status));
});
