// What is new, rising, falling or gone.

import { element, find, setText, showNothing, syncList, wordButton } from "./dom.js";
import { Feed, queryURL } from "./feed.js";
import { exact, minute, minutesIn, sentence } from "./format.js";
import { toggleWord } from "./view.js";

const rowsEachWay = 5;
const wordsInRow = 8;
// A longer window says little about a change, so it gets the server's default.
const longestWindow = 60;
const signs = { new: "✦", rising: "▲", falling: "▼", gone: "○" };

const panel = find("#trending");
const feed = new Feed({ panel, interval: 2000, onReply: showTrends });

export function followTrending(view) {
  const since = minutesIn(view.since) <= longestWindow ? view.since : "";
  feed.follow(queryURL(view.job, "trending", { n: rowsEachWay, since, prefix: view.prefix, exclude: view.hide }));
}

function showTrends({ increases, decreases, baseline, note, window: period }) {
  const trends = [...(increases ?? []), ...(decreases ?? [])];
  const caption = baseline && period ? `since ${minute(period.from)}, against ${minute(baseline.from)}–${minute(baseline.to)}` : "";
  setText(panel.querySelector(".caption"), caption);
  syncList(find("#trends"), trends, {
    key: (trend) => JSON.stringify([trend.label, trend.words]),
    create: createTrend,
    update(row, trend) {
      setText(row.querySelector(".count"), exact(trend.count));
      setText(row.querySelector(".was"), `was ${exact(trend.was)}`);
    },
  });
  showNothing(panel, trends.length ? "" : sentence(note || "nothing has changed much"));
}

function createTrend({ label, words }) {
  const shown = words.slice(0, wordsInRow).map((word) => wordButton(word, "", () => toggleWord(word)));
  const others = words.length > wordsInRow ? [element("small", "", `and ${exact(words.length - wordsInRow)} more`)] : [];
  const sign = Object.assign(element("span", "", signs[label]), { ariaHidden: true });
  return element("li", "",
    element("span", `label ${label}`, sign, label),
    element("span", "words", ...shown, ...others),
    element("span", "count"),
    element("span", "was"));
}
