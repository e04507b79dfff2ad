import { drawTrend } from "../trend.js";
import { showHistograms } from "./histograms.js";
import { showPreview } from "./preview.js";
import { offerSamples } from "./samples.js";

const VIEWS = { preview: showPreview, samples: offerSamples, histograms: showHistograms };

const card = document.querySelector("[data-measured]");
if (card) {
  const trend = await drawTrend(card.querySelector("[data-trend]"));
  for (const [name, show] of Object.entries(VIEWS)) {
    const box = card.querySelector(`[data-${name}]`);
    if (box) show(box, card.dataset.measured, trend);
  }
}
