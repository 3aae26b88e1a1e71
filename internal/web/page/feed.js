// Polling, and telling live data from stale.

import { setText, visible } from "./dom.js";
import { second } from "./format.js";
import { queryString } from "./view.js";

// The server gives up first, so that it can still say what is missing.
const serverTimeout = "2s";
const patience = 5000;

export function queryURL(job, endpoint, parameters = {}) {
  return `api/jobs/${encodeURIComponent(job)}/${endpoint}?${queryString({ ...parameters, timeout: serverTimeout })}`;
}

// ask returns {reply} or {error: {code, description}}.
async function ask(url, signal) {
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(patience)]) });
    const reply = await response.json();
    return response.ok ? { reply } : { error: reply.error ?? { description: `HTTP ${response.status}` } };
  } catch {
    return { error: { description: "jetcount does not answer at this address; still trying" } };
  }
}

// A Feed polls one URL at a time. Its panel's data-state is "loading", "live",
// "stale" (the last answer is shown, greyed and dated) or "failed" (there is none).
export class Feed {
  #url = null;
  #polling = new AbortController();
  #answeredAt = null;

  constructor({ panel, interval, onReply, onError }) {
    Object.assign(this, { panel, interval, onReply, onError });
    // A tab that nobody sees asks nothing.
    document.addEventListener("visibilitychange", () => this.#restart());
  }

  // follow changes the URL; null stops the polling.
  follow(url) {
    if (url === this.#url) return;
    this.#url = url;
    this.#answeredAt = null;
    this.#restart();
  }

  #restart() {
    this.#polling.abort();
    this.#polling = new AbortController();
    this.#mark("loading", "");
    if (this.#url && !document.hidden) this.#poll(this.#polling.signal);
  }

  async #poll(signal) {
    while (!signal.aborted) {
      const { reply, error } = await ask(this.#url, signal);
      if (signal.aborted) return;
      if (error) {
        const since = this.#answeredAt ? `Stale since ${second(this.#answeredAt)}` : "No answer";
        this.#mark(this.#answeredAt ? "stale" : "failed", `${since}: ${visible(error.description)}`);
        this.onError?.(error);
      } else {
        this.#answeredAt = Date.now();
        this.#mark("live", "");
        this.onReply(reply);
      }
      await new Promise((wake) => setTimeout(wake, this.interval));
    }
  }

  #mark(state, notice) {
    if (!this.panel) return;
    this.panel.dataset.state = state;
    setText(this.panel.querySelector(".notice"), notice);
  }
}
