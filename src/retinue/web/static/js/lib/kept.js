// What this browser keeps across reloads: drafts, unsent messages and the layout.

export function recall(name, otherwise) {
  return JSON.parse(localStorage.getItem(name)) ?? otherwise;
}

/** With no value, forgets it. */
export function keep(name, value) {
  if (value) localStorage.setItem(name, JSON.stringify(value));
  else localStorage.removeItem(name);
}

export function recallAll(prefix) {
  return Object.keys(localStorage)
    .filter((name) => name.startsWith(prefix))
    .map((name) => recall(name));
}
