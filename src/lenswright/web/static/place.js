// What is on show stands in the address, so that reloading and going back lose nothing.

const listeners = [];

export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(changes, { replace = false } = {}) {
  const entries = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  const search = entries.length ? `?${new URLSearchParams(entries)}` : "";
  if (search !== location.search) history[replace ? "replaceState" : "pushState"](null, "", `/${search}`);
  notify();
}

export function onPlace(listener) {
  listeners.push(listener);
  listener(place());
}

const notify = () => listeners.forEach((listener) => listener(place()));
addEventListener("popstate", notify);
