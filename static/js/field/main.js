// What every field page does: store itself for when there is no signal, and send what is waiting.
import { element } from "../elements.js";
import * as orderPage from "./order.js";
import * as outbox from "./outbox.js";

const RETRY_MS = 15_000;
const REFRESH_MS = 120_000;
const order = document.querySelector("[data-order]");
const status = document.querySelector("[data-status]");
const here = location.pathname + location.search;
let obstacle = null;
let isStored = false;

const entries = (count) => `${count} ${count === 1 ? "entry" : "entries"}`;

function situation(waiting) {
  if (obstacle === "sign-in") {
    const link = element("a", { href: `/sign-in?next=${encodeURIComponent(here)}` }, "Sign in again");
    return ["bad", link, ` to send ${entries(waiting)}.`];
  }
  if (waiting) return ["warn", `${entries(waiting)} kept on this phone, to send when there is signal.`];
  if (!navigator.onLine) return ["warn", `No signal. Showing the page as of ${status.dataset.status}.`];
  if (isStored) return ["good", "All sent. Ready for no signal."];
  return ["good", `All sent.${window.caches ? "" : " With no signal, keep this page open."}`];
}

function refusal(kept) {
  const discard = element("button", { onclick: () => outbox.discard(kept).then(show) }, "Discard");
  const what = `An entry on order ${kept.orderId} (${kept.entry.text ?? kept.entry.kind ?? "photo"})`;
  return element("p", { className: "note bad" }, `${what} was refused: ${kept.refusal} `, discard);
}

async function show() {
  const kept = await outbox.all();
  const [tone, ...words] = situation(kept.filter((each) => each.state === "waiting").length);
  const refused = kept.filter((each) => each.state === "refused").map(refusal);
  status.replaceChildren(element("p", { className: `note ${tone}` }, ...words), ...refused);
  if (order) orderPage.show(order, kept);
}

let sending = Promise.resolve();
function send() {
  sending = sending.catch(() => {}).then(async () => {
    obstacle = await outbox.send();
    await show();
  });
}

async function saving(write) {
  try {
    await write;
  } catch (error) {
    alert(`That was NOT saved: the phone's storage is full or switched off. (${error})`);
  }
  await show();
  send();
}

/** A fresh copy, unless the answer was an error or the sign-in page. */
async function keep(url) {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok || response.redirected) return null;
  await (await window.caches?.open("field"))?.put(url, response.clone());
  return response.text();
}

async function refresh() {
  const html = navigator.onLine && (await keep(here));
  if (!html) return false;
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-order]");
  if (order && fresh) {
    document.querySelector("[data-changed]").hidden = fresh.dataset.version === order.dataset.version;
  }
  return true;
}

async function prepareForNoSignal() {
  if (!navigator.serviceWorker || !(await refresh())) return;
  await navigator.serviceWorker.register("/field/worker.js");
  await navigator.serviceWorker.ready;
  navigator.storage?.persist?.();
  const files = performance.getEntriesByType("resource").map(({ name }) => name);
  const pages = [...document.querySelectorAll("a[data-keep]")].map(({ href }) => href);
  isStored = true;
  for (const url of new Set([...files.filter((name) => name.includes("/static/")), ...pages])) {
    if ((await keep(url)) === null) isStored = false;
  }
  await show();
}

if (order) orderPage.listen(order, saving);
document.querySelector("[data-changed] button")?.addEventListener("click", () => location.reload());
addEventListener("online", () => (send(), refresh()));
addEventListener("offline", show);
setInterval(send, RETRY_MS);
setInterval(refresh, REFRESH_MS);
await show();
send();
if (document.readyState === "complete") prepareForNoSignal();
else addEventListener("load", prepareForNoSignal);
