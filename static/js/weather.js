// A station's humidity and rain, either side of now.
import { axis, chart, colour, faded, uPlot } from "./charts.js";

function draw(box) {
  const hours = JSON.parse(box.dataset.weather);
  const band = JSON.parse(box.dataset.band);
  const [accent, good, ink] = ["accent", "good", "ink"].map(colour);
  const inZone = (options) => {
    const format = new Intl.DateTimeFormat("en-GB", { ...options, timeZone: box.dataset.zone });
    return (seconds) => (seconds === null ? "–" : format.format(seconds * 1000));
  };
  const day = inZone({ day: "numeric", month: "short" });
  const moment = inZone({ dateStyle: "medium", timeStyle: "short" });

  function background(plot) {
    const { ctx, bbox } = plot;
    const [bottom, top] = band.map((pct) => plot.valToPos(pct, "y", true));
    ctx.fillStyle = faded(good, 0.15);
    ctx.fillRect(bbox.left, top, bbox.width, bottom - top);
    const now = plot.valToPos(Date.now() / 1000, "x", true);
    ctx.fillStyle = ink;
    if (now > bbox.left) ctx.fillRect(now, bbox.top, uPlot.pxRatio, bbox.height);
  }

  chart(
    box,
    {
      height: 260,
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), box.dataset.zone),
      scales: { y: { range: [0, 100] }, rain: { range: (plot, low, high) => [0, Math.max(10, 2 * high)] } },
      axes: [
        axis({ space: 70, size: 32, incrs: [86400, 172800, 345600], values: (plot, ticks) => ticks.map(day) }),
        axis({ label: "Humidity, %" }),
        axis({ label: "Rain, mm", scale: "rain", side: 1, grid: { show: false } }),
      ],
      series: [
        { label: "Time", value: (plot, seconds) => moment(seconds) },
        { label: "Humidity", stroke: accent, width: 1.5 },
        { label: "Rain", scale: "rain", fill: ink, paths: uPlot.paths.bars(), points: { show: false } },
      ],
      hooks: { drawAxes: [background] },
    },
    [0, 1, 2].map((column) => hours.map((hour) => hour[column])),
  );
}

document.querySelectorAll("[data-weather]").forEach(draw);
