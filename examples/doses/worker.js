// Serves the page's own files from the cache when the network fails. The store does all the rest.
addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.mode === "navigate" || request.destination === "script")
    event.respondWith(fetch(request).catch(() => caches.match(request, { ignoreSearch: true })));
});
