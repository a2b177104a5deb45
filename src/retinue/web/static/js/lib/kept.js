// What this browser keeps across reloads: drafts, unsent messages and the layout.

// One address may serve one Hermes home today and another, such as the demo's, tomorrow.
const HOME = `${document.documentElement.dataset.home}/`;

// What the browser had no room for. It lasts as long as the page, so leaving that asks first.
const overflow = new Map();
addEventListener("beforeunload", (event) => overflow.size && event.preventDefault());

export const recall = (name, otherwise) =>
  overflow.get(name) ?? JSON.parse(localStorage.getItem(HOME + name)) ?? otherwise;

/** With no value, forgets it. */
export function keep(name, value) {
  overflow.delete(name);
  if (!value) return localStorage.removeItem(HOME + name);
  try {
    localStorage.setItem(HOME + name, JSON.stringify(value));
  } catch {
    localStorage.removeItem(HOME + name);
    overflow.set(name, value);
  }
}

export function recallAll(prefix) {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(HOME));
  const names = [...stored.map((name) => name.slice(HOME.length)), ...overflow.keys()];
  return names.filter((name) => name.startsWith(prefix)).map((name) => recall(name));
}
