// What this browser keeps across reloads: drafts, unsent messages and the layout.

// One address may serve one Hermes home today and another, such as the demo's, tomorrow.
const HOME = `${document.documentElement.dataset.home}/`;

export const recall = (name, otherwise) => JSON.parse(localStorage.getItem(HOME + name)) ?? otherwise;

/** With no value, forgets it. */
export function keep(name, value) {
  if (value) localStorage.setItem(HOME + name, JSON.stringify(value));
  else localStorage.removeItem(HOME + name);
}

export function recallAll(prefix) {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(HOME + prefix));
  return names.map((name) => recall(name.slice(HOME.length)));
}
