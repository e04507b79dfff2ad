// Answers for the field pages when the network does not. `stored.js` fills the store.
const PATIENCE_MS = 5000;

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

/** A tower's label, scanned with no signal, opens the stored order that visits the tower. */
async function orderAt(towerId, store) {
  for (const request of (await store.keys()).filter(({ url }) => url.includes("/field/orders/"))) {
    const html = await (await store.match(request)).text();
    if (html.includes(`id="tower-${towerId}"`) && html.includes("data-open")) {
      return Response.redirect(`${request.url}#tower-${towerId}`);
    }
  }
}

async function stored(request) {
  const store = await caches.open("field");
  const towerId = request.url.match(/\/field\/towers\/(\d+)/)?.[1];
  const copy = (await store.match(request)) ?? (await store.match(request, { ignoreSearch: true }));
  return (towerId && (await orderAt(towerId, store))) || copy;
}

async function answer(request) {
  const fresh = fetch(request).catch(() => null);
  const tired = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const first = await Promise.race([fresh, tired]);
  if (first && first.status < 500) return first;
  const apology = "No signal, and this page is not stored on the phone. Your entries are safe.";
  return (await stored(request)) ?? (await fresh) ?? new Response(apology, { status: 503 });
}

self.addEventListener("fetch", (event) => {
  const { method, mode, url } = event.request;
  if (method === "GET" && (mode === "navigate" || new URL(url).pathname.startsWith("/static/"))) {
    event.respondWith(answer(event.request));
  }
});
