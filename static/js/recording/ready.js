import { call } from "../api.js";

/** Asks until a worker has made what `url` describes. A failure is thrown with its message. */
export async function whenReady(url, onProgress) {
  for (let waitMs = 100; ; waitMs = Math.min(waitMs * 1.3, 2000)) {
    const answer = await call(url);
    if (answer.state === "done") return answer;
    if (answer.state === "failed") throw new Error(answer.message);
    onProgress(answer.progress);
    await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}
