import { follow } from "../api.js";

/** Asks until a worker has made what `url` describes. A failure is thrown with its message. */
export async function whenReady(url, onProgress) {
  const answer = await follow(url, onProgress);
  if (answer.state === "failed") throw new Error(answer.message);
  return answer;
}
