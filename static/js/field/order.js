// The buttons of an order on a phone. Each one writes to the outbox, and the page shows the outbox.
import { element } from "../elements.js";
import { isChanged } from "./drafts.js";
import * as outbox from "./outbox.js";

const PHOTO_SIDE_PX = 1600;
const STATES = { waiting: "not sent yet", in_review: "sent for review", refused: "refused" };

/** Small enough for a weak signal. What the browser cannot decode goes as it is. */
async function shrunk(file) {
  const picture = await createImageBitmap(file).catch(() => null);
  if (!picture) return file.arrayBuffer();
  const scale = Math.min(1, PHOTO_SIDE_PX / Math.max(picture.width, picture.height));
  const canvas = element("canvas", { width: picture.width * scale, height: picture.height * scale });
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
  return (jpeg ?? file).arrayBuffer();
}

function about(control) {
  const stringId = control.closest("[data-string]")?.dataset.string;
  return stringId ? { string_id: Number(stringId) } : {};
}

/** Only what differs from what is saved, so that another phone's entries stand. */
function changesIn(form) {
  const changes = {};
  for (const { type, name, value, checked } of [...form.querySelectorAll("input")].filter(isChanged)) {
    if (type === "checkbox") (changes[checked ? "checked" : "unchecked"] ??= []).push(value);
    else if (value.trim()) changes[name] = value.trim();
    else (changes.cleared ??= []).push(name);
  }
  return changes;
}

function add(order, user, form, fields) {
  const entry = { kind: form.dataset.kind, revision: Number(order.dataset.revision), ...about(form), ...fields };
  return outbox.add(user, Number(order.dataset.order), entry);
}

async function saveStart(order, user, isPressed = false) {
  const form = order.querySelector('[data-kind="start"]');
  // A measurement can be followed by another, but not taken back.
  const water = form.elements.resistivity_ohm_cm;
  if (water && !water.value.trim()) water.value = water.defaultValue;
  const changes = changesIn(form);
  const isNews = Object.keys(changes).length || (isPressed && !("started" in order.dataset));
  if (isNews && form.checkValidity()) await add(order, user, form, changes);
}

async function saveText(order, user, form, kind = form.dataset.kind) {
  const text = form.elements.text.value.trim();
  if (text) await add(order, user, form, { kind, text });
  form.reset();
  form.closest("details").open = false;
}

/** False if a field must be put right first. */
export async function saveAll(order, user) {
  const start = order.querySelector('[data-kind="start"]');
  if (!start.checkValidity()) start.closest("details").open = true;
  if (!start.reportValidity()) return false;
  await saveStart(order, user);
  for (const form of order.querySelectorAll('[data-kind="note"], [data-kind="skipped"]')) {
    // A reason that was typed and left must not undo the mark that the string has since had.
    const isUnmarked = form.closest("[data-string]")?.dataset.outcome === "pending";
    await saveText(order, user, form, isUnmarked ? form.dataset.kind : "note");
  }
  return true;
}

async function submit(order, user, form) {
  const { kind } = form.dataset;
  if (kind === "start") {
    await saveStart(order, user, true);
    form.closest("details").open = false;
  } else if (kind === "sign_off") {
    if ("signed" in order.dataset || !(await saveAll(order, user))) return;
    await add(order, user, form, { signed_by: form.elements.signed_by.value.trim() || undefined });
  } else if (kind === "note") {
    await saveText(order, user, form);
  } else {
    await saveStart(order, user);
    if (kind === "skipped") await saveText(order, user, form);
    else if (form.closest("[data-string]").dataset.outcome !== "washed") await add(order, user, form);
  }
}

/** `act` is given each write to make in its turn, and shows the result. */
export function listen(order, user, act) {
  order.addEventListener("submit", (event) => {
    event.preventDefault();
    act(() => submit(order, user, event.target));
  });
  order.addEventListener("change", ({ target }) => {
    if (target.type === "checkbox" && "started" in order.dataset) act(() => saveStart(order, user));
    if (target.type !== "file") return;
    for (const file of target.files) {
      act(async () => outbox.add(user, Number(order.dataset.order), about(target), await shrunk(file)));
    }
    target.value = "";
  });
}

/** A field's default is what is saved. */
function showStart(order, entry) {
  order.dataset.started = "";
  for (const input of order.querySelectorAll("[data-start] input")) {
    const { name, value } = input;
    if (input.type !== "checkbox") {
      input.defaultValue = entry.cleared?.includes(name) ? "" : (entry[name] ?? input.defaultValue);
    } else if (entry.checked?.includes(value) || entry.unchecked?.includes(value)) {
      input.defaultChecked = !entry.unchecked?.includes(value);
    }
  }
}

function showWater(order) {
  const measured = Number(order.querySelector('[name="resistivity_ohm_cm"]')?.defaultValue);
  for (const warning of order.querySelectorAll("[data-least-ohm-cm]")) {
    const least = Number(warning.dataset.leastOhmCm);
    warning.hidden = !(measured && measured < least);
    warning.textContent = warning.hidden ? "" : `Do not wash. The water measured ${measured} Ω·cm, and this needs ${least}.`;
  }
}

function showEntry(order, { entry, state }) {
  const place = order.querySelector(`[data-string="${entry.string_id}"]`);
  const told = (words) => [words, STATES[state]].filter(Boolean).join(" · ");
  if (entry.kind === "washed" || entry.kind === "skipped") {
    if (!place) return;
    place.dataset.outcome = state === "refused" ? "pending" : entry.kind;
    const words = entry.kind === "washed" ? "Washed" : `Skipped: ${entry.text}`;
    place.querySelector("[data-mark]").textContent = told(words);
  } else if (entry.kind === "start") {
    order.querySelector("[data-start] > summary").textContent = told("Started");
    if (state !== "refused") showStart(order, entry);
  } else if (entry.kind === "sign_off") {
    order.toggleAttribute("data-signed", state !== "refused" || !("open" in order.dataset));
    order.querySelector("[data-signature]").textContent = told(`Signed off by ${entry.signed_by ?? "you"}`);
  } else {
    const list = (place ?? order.querySelector("[data-general]")).querySelector("[data-extras]");
    list.append(element("li", { className: "local" }, told(entry.text ?? "Photo")));
  }
}

/** Lays this phone's entries over the page, which may be a stored copy from before them. */
export function show(order, kept) {
  const known = new Set(order.dataset.known.split(" "));
  order.querySelectorAll(".local").forEach((line) => line.remove());
  for (const each of kept) {
    if (each.orderId === Number(order.dataset.order) && !known.has(each.entry.key)) {
      showEntry(order, each);
    }
  }
  showWater(order);
  const total = order.querySelectorAll("[data-string]").length;
  const left = order.querySelectorAll('[data-outcome="pending"]').length;
  Object.assign(order.querySelector("progress"), { max: total, value: total - left });
  order.querySelector("[data-count]").textContent = `${total - left} of ${total} marked`;
  order.querySelector("[data-unmarked]").hidden = !left;
  order.querySelector('[data-kind="sign_off"] button').disabled = left > 0;
}
