// A recording's measurement. Zooming fetches the span again, in more detail.
import { call } from "./api.js";
import { axis, chart, colour, faded } from "./charts.js";
import { element } from "./elements.js";

const PANELS = [
  ["Spot area, video pixels", { spot_area_px: "Counted", upper_spot_area_px: "Most that could be discharge" }],
  ["Current, mA", { peak_ma: "Peak", rms_ma: "RMS", mean_ma: "Mean" }],
  ["Wavelet bands, mA", { d6_ma: "D6 (mains)", d5_ma: "D5" }],
  ["Distortion ratio, %", { distortion_ratio_pct: "Ratio" }],
];

export function clock(seconds) {
  if (seconds === null) return "–";
  if (seconds < 60) return `${+seconds.toFixed(2)} s`;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const rest = +(seconds % 60).toFixed(1);
  return [hours && `${hours} h`, minutes && `${minutes} min`, rest && `${rest} s`].filter(Boolean).join(" ");
}

/** Gives a handle that tells of a "pick" of a time or a new "span", and can mark a time. */
export async function drawTrend(box) {
  let trend = await call(box.dataset.trend);
  const listeners = { pick: [], span: [] };
  const tell = (what, value) => listeners[what].forEach((listener) => listener(value));
  const inks = [colour("accent"), colour("grade-III")];
  const shade = faded(colour("quiet"), 0.18);
  const panels = PANELS.map(([label, names]) => ({
    label,
    curves: Object.entries(names).filter(([name]) => trend.curves.some((c) => c.name === name)),
  })).filter((panel) => panel.curves.length);

  // Peaks matter most, so a thinned point shows the highest of its rows.
  const dataOf = ({ curves }) => [
    trend.time_s,
    ...curves.map(([name]) => trend.curves.find((curve) => curve.name === name).highest),
  ];

  async function zoom(span) {
    trend = await call(`${box.dataset.trend}?${new URLSearchParams(span)}`);
    tell("span", span);
    plots.forEach((plot, index) => plot.setData(dataOf(panels[index])));
  }

  function shadeFlagged(plot) {
    plot.ctx.fillStyle = shade;
    trend.flagged.forEach((flagged, index) => {
      if (!flagged) return;
      const [left, right] = [index, index + 1].map((at) =>
        Math.round(plot.valToPos(trend.time_s[at] ?? trend.time_s[index], "x", true)),
      );
      plot.ctx.fillRect(left, plot.bbox.top, right - left, plot.bbox.height);
    });
  }

  function zoomToSelection(plot) {
    const { left, width } = plot.select;
    const [start, end] = [left, left + width].map((x) => plot.posToVal(x, "x"));
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width > 4) zoom({ start_s: Math.max(start, 0), end_s: end });
  }

  const steps = [0.04, 0.2, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 86400, 604800];
  const plots = panels.map((panel) =>
    chart(
      box,
      {
        height: panels.length > 1 ? 180 : 260,
        scales: { x: { time: false }, y: { range: (plot, low, high) => [0, high * 1.05 || 1] } },
        cursor: { drag: { setScale: false } },
        axes: [
          axis({ incrs: steps, space: 110, size: 32, values: (plot, ticks) => ticks.map(clock) }),
          axis({ label: panel.label, size: 56 }),
        ],
        series: [
          { label: "Time", value: (plot, seconds) => clock(seconds) },
          ...panel.curves.map(([name, label], index) => ({
            label,
            stroke: inks[index],
            width: 1.25,
            // Dashed, since it often lies right on the counted area.
            dash: name === "upper_spot_area_px" ? [3, 6] : undefined,
          })),
        ],
        hooks: { drawAxes: [shadeFlagged], setSelect: [zoomToSelection] },
      },
      dataOf(panel),
    ),
  );
  box.addEventListener("dblclick", () => zoom({}));
  for (const plot of plots) {
    let downX = 0;
    plot.over.addEventListener("mousedown", (event) => (downX = event.clientX));
    plot.over.addEventListener("click", ({ clientX, detail }) => {
      if (Math.abs(clientX - downX) > 4 || detail > 1) return;
      const at = plot.posToIdx(clientX - plot.over.getBoundingClientRect().left);
      tell("pick", trend.time_s[at]);
    });
  }

  const playhead = plots[0].over.appendChild(element("div", { className: "playhead", hidden: true }));
  let markedS = null;
  function mark(seconds) {
    markedS = seconds;
    const { min, max } = plots[0].scales.x;
    playhead.hidden = !(seconds !== null && min <= seconds && seconds <= max);
    playhead.style.left = `${(100 * (seconds - min)) / (max - min)}%`;
  }
  (plots[0].hooks.draw ??= []).push(() => mark(markedS));
  return { firstS: trend.time_s[0], mark, on: (what, listener) => listeners[what].push(listener) };
}
