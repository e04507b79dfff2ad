// The buttons of an order on a phone. Each one writes to the outbox, and the page shows the outbox.
import { element } from "../elements.js";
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

function typedIn(form) {
  const typed = new FormData(form);
  const fields = Object.fromEntries([...typed].filter(([, value]) => value.trim()));
  return typed.has("checked") ? { ...fields, checked: typed.getAll("checked") } : fields;
}

/** `saving` is given each write, and shows its result. */
export function listen(order, saving) {
  const orderId = Number(order.dataset.order);
  const revision = Number(order.dataset.revision);
  order.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    const entry = { kind: form.dataset.kind, revision, ...about(form), ...typedIn(form) };
    const saved = outbox.add(orderId, entry).then(() => {
      form.closest("details")?.removeAttribute("open");
      if (entry.kind === "note") form.reset();
    });
    saving(saved);
  });
  order.addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    for (const file of target.files) {
      saving(shrunk(file).then((photo) => outbox.add(orderId, about(target), photo)));
    }
    target.value = "";
  });
}

function showEntry(order, { entry, state }) {
  const place = order.querySelector(`[data-string="${entry.string_id}"]`);
  const told = (words) => [words, STATES[state]].filter(Boolean).join(" · ");
  if (entry.kind === "washed" || entry.kind === "skipped") {
    if (!place || state === "refused") return;
    place.dataset.outcome = entry.kind;
    const words = entry.kind === "washed" ? "Washed" : `Skipped: ${entry.text}`;
    place.querySelector("[data-mark]").textContent = told(words);
  } else if (entry.kind === "start") {
    order.querySelector("[data-start] > summary").textContent = told("Started");
    for (const input of order.querySelectorAll("[data-start] input")) {
      if (input.type === "checkbox") input.checked ||= entry.checked?.includes(input.value);
      else input.value ||= entry[input.name] ?? "";
    }
  } else if (entry.kind === "sign_off") {
    if (state === "refused") return;
    order.dataset.signed = "yes";
    order.querySelector("[data-signature]").textContent = told(`Signed off by ${entry.signed_by}`);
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
  const total = order.querySelectorAll("[data-string]").length;
  const left = order.querySelectorAll('[data-outcome="pending"]').length;
  Object.assign(order.querySelector("progress"), { max: total, value: total - left });
  order.querySelector("[data-count]").textContent = `${total - left} of ${total} marked`;
  order.querySelector("[data-unmarked]").hidden = !left;
  order.querySelector('[data-kind="sign_off"] button').disabled = left > 0;
}
