// uPlot in the page's own colours, as wide as its box.
import uPlot from "../vendor/uplot.js";
import { colour, faded } from "./colours.js";

export { colour, faded, uPlot };

export function axis(options = {}) {
  const line = { stroke: colour("rule"), width: 1 };
  return { stroke: colour("quiet"), grid: line, ticks: line, ...options };
}

export function chart(box, options, data) {
  const plot = new uPlot({ width: box.clientWidth, height: 220, ...options }, data, box);
  const observer = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: plot.height }));
  observer.observe(box);
  (plot.hooks.destroy ??= []).push(() => observer.disconnect());
  return plot;
}
