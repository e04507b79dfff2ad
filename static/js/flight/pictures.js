// Thumbnails drawn from the crew's own files, so that tags can be confirmed before any upload ends.
import { element } from "../elements.js";

const WIDTH_PX = 256;
const AT_S = 1;
const PATIENCE_MS = 4000;

function frameOf(file, startS) {
  const video = element("video", { muted: true, preload: "metadata" });
  const url = (video.src = URL.createObjectURL(file));
  return new Promise((resolve) => {
    setTimeout(resolve, PATIENCE_MS);
    video.onerror = () => resolve();
    video.onloadedmetadata = () => (video.currentTime = Math.min(startS + AT_S, video.duration));
    video.onseeked = () => {
      if (!video.videoWidth) return resolve();
      const height = (WIDTH_PX * video.videoHeight) / video.videoWidth;
      const canvas = element("canvas", { width: WIDTH_PX, height });
      canvas.getContext("2d").drawImage(video, 0, 0, WIDTH_PX, height);
      resolve(canvas);
    };
  }).finally(() => {
    video.removeAttribute("src");
    video.load();
    URL.revokeObjectURL(url);
  });
}

/** Gives a function that fills the empty pictures of a table, as they scroll into view. */
export function localPictures(table, files) {
  const frames = new Map();
  let decoding = Promise.resolve();
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target: box } of entries.filter((entry) => entry.isIntersecting)) {
        watcher.unobserve(box);
        const { file, start } = box.closest("tr").dataset;
        const key = `${file} ${start}`;
        if (!frames.has(key)) {
          frames.set(key, (decoding = decoding.then(() => frameOf(files.get(+file), +start))));
        }
        frames.get(key).then((canvas) => canvas && box.isConnected && box.replaceChildren(canvas));
      }
    },
    { rootMargin: "600px" },
  );
  return () => {
    watcher.disconnect();
    for (const box of table.querySelectorAll("[data-unseen]:empty")) {
      if (files.has(+box.closest("tr").dataset.file)) watcher.observe(box);
    }
  };
}
