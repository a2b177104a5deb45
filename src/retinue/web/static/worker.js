// Gives the installed app a page of its own when the server cannot be reached, and shows push
// notifications. It keeps no chat.

const OFFLINE = `<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Retinue</title><main style="font: 1rem/1.5 system-ui; max-width: 24rem; margin: 30vh auto 0; padding: 1rem">
<h1>Retinue cannot be reached</h1><p>Check your connection or VPN, and that <code>retinue up</code> is running.
This page tries again by itself.</p></main><script>setTimeout(() => location.reload(), 5000)</script>`;

const offlinePage = () => new Response(OFFLINE, { status: 503, headers: { "Content-Type": "text/html" } });

/**
 * Activates this worker at once. Where a browser can, it leaves the worker out of all other requests.
 * @param {ServiceWorkerGlobalScope} worker
 * @param {ExtendableEvent & { addRoutes?: (routes: object[]) => Promise<void> }} event
 */
function install(worker, event) {
  const others = ["/api/*", "/static/*"].map((pathname) => ({
    condition: { urlPattern: { pathname } },
    source: "network",
  }));
  event.addRoutes?.(others);
  worker.skipWaiting();
}

/**
 * Answers a request for the app with the offline page if the server does not answer it.
 * @param {FetchEvent} event
 */
function onFetch(event) {
  const isApp = event.request.mode === "navigate" && new URL(event.request.url).pathname === "/";
  if (isApp) event.respondWith(fetch(event.request).catch(offlinePage));
}

/**
 * Shows a notice. It replaces an earlier one for the same place.
 * @param {ServiceWorkerGlobalScope} worker
 * @param {PushEvent} event
 */
function onPush(worker, event) {
  /** @type {{ title: string, body: string, place: string }} */
  const { title, body, place } = event.data?.json() ?? { title: "Retinue", body: "", place: "" };
  const options = { body, tag: place || "retinue", renotify: true, data: place };
  event.waitUntil(worker.registration.showNotification(title, options));
}

/**
 * Shows the place that a notice is about, in a window of the app that is open or else in a new one.
 * @param {ServiceWorkerGlobalScope} worker
 * @param {Notification} notification
 */
async function openPlace({ clients }, notification) {
  notification.close();
  const address = `/${notification.data}`;
  const [open] = await clients.matchAll({ type: "window" });
  await (open ? Promise.all([open.focus(), open.navigate(address)]) : clients.openWindow(address));
}

if (self instanceof ServiceWorkerGlobalScope) {
  /** @type {ServiceWorkerGlobalScope} */
  const worker = self;
  worker.addEventListener("install", (event) => install(worker, event));
  worker.addEventListener("fetch", onFetch);
  worker.addEventListener("push", (event) => onPush(worker, event));
  worker.addEventListener("notificationclick", (event) =>
    event.waitUntil(openPlace(worker, event.notification)),
  );
}
