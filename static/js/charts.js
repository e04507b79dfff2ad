// uPlot in the page's own colours, as wide as its box.
import uPlot from "../vendor/uplot.js";

export { uPlot };

/** A design token as a plain colour, since a canvas cannot read `light-dark()`. */
export function colour(token) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${token})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

export const faded = (rgb, alpha) => rgb.replace("rgb(", "rgba(").replace(")", `, ${alpha})`);

export function axis(options = {}) {
  const line = { stroke: colour("rule"), width: 1 };
  return { stroke: colour("quiet"), grid: line, ticks: line, ...options };
}

export function chart(box, options, data) {
  const plot = new uPlot({ width: box.clientWidth, height: 220, ...options }, data, box);
  new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: plot.height })).observe(box);
  return plot;
}
