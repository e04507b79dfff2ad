// What is typed on an order but not yet saved. It outlasts a reload, and is its typist's alone.
const prefixOf = (user) => `creepage-draft:${encodeURIComponent(user)}:`;

const isTick = (input) => input.type === "checkbox";
export const isChanged = (input) =>
  isTick(input) ? input.checked !== input.defaultChecked : input.value.trim() !== input.defaultValue;

const inputsOf = (order) => [...order.querySelectorAll('form:not([data-kind="sign_off"]) input')];

function nameOf(input) {
  const stringId = input.closest("[data-string]")?.dataset.string ?? "";
  return [stringId, input.form.dataset.kind, input.name, isTick(input) ? input.value : ""].join("/");
}

export function remember(user, order) {
  const changed = inputsOf(order).filter(isChanged);
  const typed = changed.map((input) => [nameOf(input), isTick(input) ? input.checked : input.value]);
  const { order: orderId, number } = order.dataset;
  if (typed.length) localStorage.setItem(prefixOf(user) + orderId, JSON.stringify({ orderId, number, typed }));
  else localStorage.removeItem(prefixOf(user) + orderId);
}

export function all(user) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefixOf(user)));
  return keys.map((key) => JSON.parse(localStorage.getItem(key)));
}

/** Text whose field has left the order goes into the order's own note. */
export function restore(user, order) {
  const inputs = new Map(inputsOf(order).map((input) => [nameOf(input), input]));
  const note = order.querySelector('[data-general] [data-kind="note"] input');
  const draft = all(user).find(({ orderId }) => orderId === order.dataset.order);
  for (const [name, value] of draft?.typed ?? []) {
    const input = inputs.get(name) ?? note;
    if (isTick(input)) input.checked = value;
    else input.value = input === note ? `${note.value} ${value}`.trim() : value;
    input.closest("details").open = true;
  }
}
