// A video's preview, in step with its area curve, and the tools that change what is counted.
import { whenReady } from "./ready.js";

const SMALLEST_REGION = 0.02;

function drawRegion(box, field) {
  const [still, frame] = [box.querySelector(".still"), box.querySelector(".region")];
  const show = () => {
    const [left, top, right, bottom] = field.value.split(",").map((edge) => 100 * edge);
    frame.hidden = !(right > left && bottom > top);
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  };
  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = still.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share) => +Math.min(Math.max(share, 0), 1).toFixed(3));
  };
  still.onpointerdown = (down) => {
    const [x0, y0] = place(down);
    still.setPointerCapture(down.pointerId);
    still.onpointermove = (move) => {
      const [x1, y1] = place(move);
      if (Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) < SMALLEST_REGION) return;
      field.value = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)].join();
      show();
    };
  };
  still.onlostpointercapture = () => (still.onpointermove = null);
  field.addEventListener("input", show);
  field.form.querySelector("[data-whole-picture]").onclick = () => {
    field.value = "";
    show();
  };
  still.hidden = false;
  show();
}

export async function showPreview(box, api, trend) {
  const [waiting, views] = box.children;
  try {
    await whenReady(`${api}/preview`, (share) => (waiting.lastChild.value = share));
  } catch (error) {
    waiting.textContent = `There is no preview. ${error.message}`;
    return;
  }
  const video = views.querySelector("video");
  video.poster = `${api}/preview/still.jpg`;
  video.src = `${api}/preview/preview.mp4`;
  views.querySelector("img").src = `${api}/preview/heatmap.jpg`;
  [waiting.hidden, views.hidden] = [true, false];

  // The preview's clock starts at the first frame that was measured.
  const now = () => trend.firstS + video.currentTime;
  function follow() {
    trend.mark(now());
    if (!video.paused) requestAnimationFrame(follow);
  }
  video.onplay = video.onseeked = video.onloadeddata = follow;
  trend.on("pick", (atS) => (video.currentTime = Math.max(atS - trend.firstS, 0)));

  const region = document.querySelector("[data-region]");
  if (!region) return;
  const form = region.closest("form");
  region.querySelector("img").src = `${api}/preview/still.jpg`;
  drawRegion(region, form.elements.region);
  for (const button of form.querySelectorAll("[data-trim]")) {
    button.onclick = () => (form.elements[button.dataset.trim].value = +now().toFixed(2));
  }
}
