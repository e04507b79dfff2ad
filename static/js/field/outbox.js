// Entries wait on the phone, through reloads and restarts, until the server has them.
import { csrfHeader } from "../api.js";

const KEEP_SENT_MS = 14 * 24 * 3600 * 1000;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("creepage-field");
opening.onupgradeneeded = () =>
  opening.result.createObjectStore("entries", { keyPath: "id", autoIncrement: true });
const database = settled(opening);

/** Resolves once the change is on disk. */
async function write(change) {
  const transaction = (await database).transaction("entries", "readwrite", { durability: "strict" });
  change(transaction.objectStore("entries"));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}

export async function all() {
  return settled((await database).transaction("entries").objectStore("entries").getAll());
}

export function add(user, orderId, fields, photo = null) {
  // `randomUUID` needs HTTPS, which a site on a private network may lack.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const entry = { ...fields, key, made_at: new Date().toISOString() };
  return write((store) => store.add({ user, orderId, entry, photo, state: "waiting" }));
}

/** Version 0.1.0 did not note whose an entry was, so whoever is signed in sends those. */
export const isOf = (user, kept) => (kept.user ?? user) === user;

export async function adopt(user) {
  const unowned = (await all()).filter((each) => !each.user);
  await write((store) => unowned.forEach((each) => store.put({ ...each, user })));
}

export const discard = (kept) => write((store) => store.delete(kept.id));

function post({ orderId, entry, photo }) {
  const order = `/api/v1/work-orders/${orderId}`;
  const type = photo ? "application/octet-stream" : "application/json";
  return fetch(photo ? `${order}/photos?${new URLSearchParams(entry)}` : `${order}/entries`, {
    method: "POST",
    headers: { ...csrfHeader, "Content-Type": type },
    body: photo ?? JSON.stringify(entry),
    signal: AbortSignal.timeout(photo ? 180_000 : 20_000),
  });
}

/** Sends a user's waiting entries, in order but with photos last. Gives what stopped it, if anything. */
export async function send(user) {
  const kept = await all();
  const waiting = kept.filter((each) => each.state === "waiting" && isOf(user, each));
  for (const each of waiting.sort((a, b) => Boolean(a.photo) - Boolean(b.photo))) {
    const response = navigator.onLine ? await post(each).catch(() => null) : null;
    const answer = await response?.json().catch(() => null);
    if ([401, 403].includes(response?.status)) return "sign-in";
    // Only Creepage's own answer counts: a proxy or a hotel's sign-in page may have replied.
    if (response?.ok && answer?.key === each.entry.key) {
      Object.assign(each, { state: answer.state, photo: null, sentAt: Date.now() });
    } else if ([400, 404, 409, 413, 422].includes(answer?.status)) {
      Object.assign(each, { state: "refused", refusal: answer.detail });
    } else {
      return "signal";
    }
    await write((store) => store.put(each));
  }
  await Promise.all(kept.filter((each) => Date.now() - each.sentAt > KEEP_SENT_MS).map(discard));
  return null;
}
