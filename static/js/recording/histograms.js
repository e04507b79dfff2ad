// How each parameter's values are spread, over the span that the trend shows.
import { call } from "../api.js";
import { axis, chart, colour, faded, uPlot } from "../charts.js";
import { element } from "../elements.js";

const LABELS = {
  spot_area_px: "Spot area, video pixels",
  upper_spot_area_px: "Upper count, video pixels",
  peak_ma: "Peak, mA",
  rms_ma: "RMS, mA",
  mean_ma: "Mean, mA",
  d5_ma: "D5, mA",
  d6_ma: "D6, mA",
  distortion_ratio_pct: "Distortion ratio, %",
};

export function showHistograms(box, api, trend) {
  const plots = new Map();
  const bars = { label: "Share, %", fill: faded(colour("accent"), 0.7), points: { show: false } };
  const options = (name) => ({
    height: 150,
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: (plot, low, high) => [0, high * 1.05 || 1] } },
    axes: [axis({ label: LABELS[name], size: 28, labelSize: 20 }), axis({ size: 46, values: (plot, ticks) => ticks.map((tick) => `${tick}%`) })],
    series: [{}, { ...bars, paths: uPlot.paths.bars({ size: [0.9], align: 1 }) }],
  });

  async function draw(span) {
    const histograms = await call(`${api}/histograms?${new URLSearchParams(span)}`);
    if (!plots.size) box.append(...histograms.map(() => element("div")));
    histograms.forEach(({ name, edges, shares_pct: shares }, at) => {
      const data = [edges, [...shares, null]];
      if (plots.has(name)) plots.get(name).setData(data);
      else plots.set(name, chart(box.children[at], options(name), data));
    });
  }
  trend.on("span", draw);
  draw({});
}
