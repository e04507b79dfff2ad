// What every field page does: keep itself and the stored orders fresh, and send what is waiting.
import { element } from "../elements.js";
import * as drafts from "./drafts.js";
import * as orderPage from "./order.js";
import * as outbox from "./outbox.js";
import "./signing-out.js"; // So that it is stored, and can say that there is no signal.
import * as stored from "./stored.js";

const RETRY_MS = 15_000;
const RENEW_MS = 60_000;
const order = document.querySelector("[data-order]");
const status = document.querySelector("[data-status]");
const { user } = document.querySelector(".phone").dataset;
const here = location.href.split("#")[0];
/** What last stopped sending and renewing: "signal", "sign-in" or nothing. */
const obstacles = { sending: null, renewing: null };
let isStored = false;

const entries = (count) => `${count} ${count === 1 ? "entry" : "entries"}`;
const note = (tone, ...words) => element("p", { className: `note ${tone}` }, ...words);

function lastChecked() {
  const minutes = Math.floor((stored.now() - status.dataset.checkedMs) / 60_000);
  const age = minutes < 120 ? `${minutes} min` : `${Math.floor(minutes / 60)} h`;
  return ` Last checked ${status.dataset.checked}${minutes >= 2 ? `, ${age} ago` : ""}.`;
}

function situation(waiting, hasLooseEnds) {
  if (Object.values(obstacles).includes("sign-in")) {
    const next = encodeURIComponent(location.pathname + location.search);
    const link = element("a", { href: `/sign-in?next=${next}` }, "Sign in again");
    return ["bad", link, waiting ? ` to send ${entries(waiting)}.` : " to see changes."];
  }
  if (waiting) return ["warn", `${entries(waiting)} kept on this phone, to send when there is signal.`];
  const isOld = stored.now() - status.dataset.checkedMs > 3 * RENEW_MS;
  if (!navigator.onLine || obstacles.renewing) return ["warn", "No signal, so newer holds do not show."];
  if (isOld) return ["warn", "Checking for changes."];
  if (hasLooseEnds) return ["warn", "Not everything is sent."];
  if (isStored) return ["good", "All sent. Ready for no signal."];
  return ["good", `All sent.${window.caches ? "" : " With no signal, keep this page open."}`];
}

function refusal(kept) {
  const discard = element("button", { onclick: () => act(() => outbox.discard(kept)) }, "Discard");
  const { kind = "photo", text, permit, reclose_block, resistivity_ohm_cm } = kept.entry;
  const said = [kind, text, permit, reclose_block, resistivity_ohm_cm].filter(Boolean).join(", ");
  return note("bad", `An entry on order ${kept.orderId} (${said}) was refused: ${kept.refusal} `, discard);
}

function unsaved({ orderId, number }) {
  if (orderId !== order?.dataset.order) {
    const link = element("a", { href: `/field/orders/${orderId}` }, number);
    return note("warn", "What you typed on ", link, " is not saved yet.");
  }
  const onclick = () => act(() => orderPage.saveAll(order, user));
  return note("warn unsaved", "What you typed is not saved yet. ", element("button", { onclick }, "Save it"));
}

function othersWaiting(kept) {
  const owners = kept.filter((each) => each.state === "waiting" && !outbox.isOf(user, each)).map((each) => each.user);
  return [...new Set(owners)].map((owner) => {
    const count = entries(owners.filter((each) => each === owner).length);
    return note("warn", `This phone keeps ${count} for ${owner}, who must sign in here to send them.`);
  });
}

/** A stored page may be days old, and its outage may have begun or ended since. */
function showCircuits() {
  for (const place of document.querySelectorAll("[data-timeline]")) {
    const phases = JSON.parse(place.dataset.timeline);
    const [, isLive, text] = phases.find(([until]) => until === null || until > stored.now());
    const { whileLive } = place.dataset;
    const words = whileLive && !isLive ? "" : (whileLive ?? "") + text;
    if (place.textContent !== words) place.textContent = words;
    place.hidden = !words;
    place.classList.toggle("live", isLive);
  }
}

let hasDraftBack = false;
let shownStatus = "";
async function show() {
  showCircuits();
  const kept = await outbox.all();
  const own = kept.filter((each) => outbox.isOf(user, each));
  if (order) {
    orderPage.show(order, own);
    if (!hasDraftBack) drafts.restore(user, order);
    hasDraftBack = true;
    drafts.remember(user, order);
  }
  const refused = own.filter((each) => each.state === "refused");
  const loose = [...refused.map(refusal), ...drafts.all(user).map(unsaved), ...othersWaiting(kept)];
  const waiting = own.filter((each) => each.state === "waiting").length;
  const notes = [note(...situation(waiting, loose.length), lastChecked()), ...loose];
  const words = notes.map((each) => each.textContent).join();
  if (words !== shownStatus) status.replaceChildren(...notes);
  shownStatus = words;
}

let sending = Promise.resolve();
function send() {
  sending = sending.catch(() => {}).then(async () => {
    obstacles.sending = await outbox.send(user);
    await show();
  });
}

/** One at a time, so that the second tap of two finds that the first has done it. */
let acting = Promise.resolve();
function act(write) {
  acting = acting
    .then(write)
    .catch((error) => alert(`That was NOT saved: the phone's storage is full or switched off. (${error})`))
    .then(show)
    .finally(send)
    .catch(reportError);
}

function showRenewed(page) {
  for (const part of document.querySelectorAll("[data-renewed]")) {
    const fresh = page.querySelector(`[data-renewed="${part.dataset.renewed}"]`);
    if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh.cloneNode(true));
  }
  Object.assign(status.dataset, page.querySelector("[data-status]").dataset);
  const version = page.querySelector("[data-order]")?.dataset.version;
  document.querySelector("[data-changed]").hidden = version === order?.dataset.version;
}

let renewing = null;
function renew() {
  renewing ??= (async () => {
    const { page, isSignedOut } = navigator.onLine ? await stored.renewPage(here) : {};
    obstacles.renewing = page ? null : isSignedOut ? "sign-in" : "signal";
    if (page) showRenewed(page);
    await show();
    isStored = Boolean(page) && (await stored.renewOthers(here, page));
    await show();
  })().finally(() => (renewing = null));
}

if (order) {
  orderPage.listen(order, user, act);
  order.addEventListener("input", show);
}
document.querySelector("[data-changed] button").addEventListener("click", () => location.reload());
document.addEventListener("visibilitychange", () => document.hidden || (show(), send(), renew()));
addEventListener("online", () => (send(), renew()));
addEventListener("offline", show);
setInterval(send, RETRY_MS);
setInterval(renew, RENEW_MS);
await show();
send();
if (document.readyState === "complete") renew();
else addEventListener("load", renew);
