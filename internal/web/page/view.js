// The view is what the reader chose to look at. It lives in the URL and nowhere else.

export const defaultRows = 15;
export const maxRows = 200;

export function currentView() {
  const parameters = new URLSearchParams(location.search);
  const rows = Number.parseInt(parameters.get("n"), 10);
  return {
    job: parameters.get("job") ?? "",
    since: parameters.get("since") ?? "",
    prefix: parameters.get("prefix") ?? "",
    hide: [...new Set(parameters.getAll("hide"))],
    word: parameters.get("word") ?? "",
    n: rows > 0 ? Math.min(rows, maxRows) : defaultRows,
  };
}

// queryString leaves out empty values, and repeats the name of an array.
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => (value ? [value].flat().map((one) => [name, one]) : []));
  return new URLSearchParams(pairs).toString();
}

// changeView adds a step to the browser's history, unless told to replace the last.
export function changeView(changes, { replace = false } = {}) {
  const view = { ...currentView(), ...changes };
  const url = new URL(location);
  url.search = queryString({ ...view, n: view.n === defaultRows ? "" : view.n });
  if (url.href === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new Event("popstate"));
}

export const onViewChange = (listener) => addEventListener("popstate", listener);

export const toggleWord = (word) => changeView({ word: currentView().word === word ? "" : word });
