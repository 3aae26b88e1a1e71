// One word's count over time.

import { element, find, setText, syncList, visible, wordParts } from "./dom.js";
import { Feed, queryURL } from "./feed.js";
import { exact, minute, minutesIn } from "./format.js";
import { changeView } from "./view.js";

const maxColumns = 96;
// The server's default, and the least that makes a chart.
const shortestWindow = 60;

const panel = find("#history");
const feed = new Feed({ panel, interval: 2000, onReply: showHistory });
let shown = null;

export function followHistory({ job, word, since }) {
  panel.hidden = !word;
  if (word !== shown) {
    panel.querySelector("h2 .word").replaceChildren(...wordParts(word));
    if (word && shown !== null) panel.scrollIntoView({ block: "nearest" });
    shown = word;
  }
  feed.follow(word ? queryURL(job, "history", { word, since: minutesIn(since) > shortestWindow ? since : "" }) : null);
}

// columnsOf sums the points in groups of step minutes that keep their place on the clock.
function columnsOf(points, step) {
  const groups = Map.groupBy(points, (point) => Math.floor(Date.parse(point.time) / 60000 / step));
  return [...groups.values()].map((group) => ({ time: group[0].time, count: group.reduce((sum, point) => sum + point.count, 0) }));
}

function showHistory({ word, total, points }) {
  points ??= [];
  const step = Math.max(1, Math.ceil((points.length - 1) / maxColumns));
  const columns = columnsOf(points, step);
  const peak = columns.reduce((highest, column) => (column.count > highest.count ? column : highest), { count: 0 });
  const summary = peak.count ? `Peak ${exact(peak.count)} in ${step === 1 ? "a minute" : `${step} minutes`}, at ${minute(peak.time)}` : "Not seen in this time";
  setText(panel.querySelector(".caption"), `${exact(total)} in all`);
  setText(find("#peak"), summary);
  setText(find("#first-minute"), points.length ? minute(points[0].time) : "");
  setText(find("#last-minute"), "now");
  find("#columns").ariaLabel = `Chart of ${visible(word)}. ${summary}.`;
  syncList(find("#columns"), columns, {
    key: (column) => column.time,
    create: () => element("i", ""),
    update(bar, { time, count }) {
      bar.style.setProperty("--share", count / (peak.count || 1));
      bar.classList.toggle("zero", count === 0);
      bar.title = `${minute(time)}: ${exact(count)}`;
    },
  });
}

const close = () => changeView({ word: "" });
find("#close-history").onclick = close;
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.type !== "search") close();
});
