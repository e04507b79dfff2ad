// Signing out of a phone. Unsent entries stay for their owner, and stored orders go.
import * as drafts from "./drafts.js";
import * as outbox from "./outbox.js";

async function mayGo(user) {
  const kept = await outbox.all().catch(() => []);
  const unsent = kept.filter((each) => ["waiting", "refused"].includes(each.state) && outbox.isOf(user, each));
  if (!unsent.length && !drafts.all(user).length) return true;
  return confirm(
    "Some of your work is not sent yet. It will stay on this phone until you sign in here again " +
      "and open Today. Sign out anyway?",
  );
}

export async function signOut(form) {
  if (!navigator.onLine) return alert("There is no signal, so you are still signed in.");
  const { user } = form.dataset;
  if (!(await mayGo(user))) return;
  await outbox.adopt(user).catch(() => {});
  await window.caches?.delete("field");
  form.submit();
}
