// The top words as bars, and the controls that choose them.

import { element, find, setText, showNothing, syncList, visible, wordButton } from "./dom.js";
import { Feed, queryURL } from "./feed.js";
import { exact, minute, minutesIn, plural } from "./format.js";
import { changeView, currentView, defaultRows, maxRows, toggleWord } from "./view.js";

const typingPause = 150;

const panel = find("#top");
const bars = find("#bars");
const search = find("#prefix");
const more = find("#more");
const windows = [...find("#windows").children];
const feed = new Feed({ panel, interval: 1000, onReply: showTop });
let typing = null;

export function followTop(view) {
  for (const button of windows) button.ariaPressed = button.value === view.since;
  if (typing === null && search.value !== view.prefix) search.value = view.prefix;
  syncList(find("#hidden-words"), view.hide, { key: (word) => word, create: createHiddenWord });
  markChosen();
  feed.follow(queryURL(view.job, "top", { n: view.n, since: view.since, prefix: view.prefix, exclude: view.hide }));
}

// limitWindows disables the windows that are longer than the job remembers.
export function limitWindows(minutesKept) {
  for (const button of windows) button.disabled = minutesIn(button.value) > minutesKept;
}

function showTop({ words, window: period, total_words: allTime }) {
  const view = currentView();
  const total = period ? period.total_words : allTime;
  setText(panel.querySelector(".caption"), `${plural(total, "word")} ${period ? `since ${minute(period.from)}` : "in all"}`);
  syncList(bars, words, {
    key: (row) => row.word,
    create: createBar,
    update(bar, { count }) {
      bar.style.setProperty("--share", count / words[0].count);
      setText(bar.querySelector(".count"), exact(count));
    },
  });
  markChosen();
  showNothing(panel, words.length ? "" : view.prefix ? `No word starts with “${visible(view.prefix)}”.` : "No words to show for this time.");
  const hasMore = words.length === view.n && view.n < maxRows;
  more.hidden = !hasMore && view.n <= defaultRows;
  setText(more, hasMore ? "Show more" : "Show fewer");
  more.onclick = () => changeView({ n: hasMore ? Math.min(view.n * 3, maxRows) : defaultRows });
}

function createBar({ word }) {
  const choose = wordButton(word, "bar", () => toggleWord(word));
  choose.value = word;
  choose.append(element("span", "count"));
  const hide = element("button", "cross", "×");
  hide.title = hide.ariaLabel = `Hide ${visible(word)}`;
  const row = element("li", "", choose, hide);
  hide.onclick = () => {
    // The row is about to go, and the focus would go with it.
    ((row.nextSibling ?? row.previousSibling)?.lastChild ?? search).focus({ preventScroll: true });
    changeView({ hide: [...new Set([...currentView().hide, word])] });
  };
  return row;
}

function createHiddenWord(word) {
  const show = wordButton(word, "", () => changeView({ hide: currentView().hide.filter((hidden) => hidden !== word) }));
  show.title = show.ariaLabel = `Show ${visible(word)} again`;
  return element("li", "", show);
}

function markChosen() {
  const { word } = currentView();
  for (const bar of bars.querySelectorAll(".bar")) bar.ariaPressed = word !== "" && bar.value === word;
}

for (const button of windows) button.onclick = () => changeView({ since: button.value });

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    changeView({ prefix: search.value }, { replace: true });
  }, typingPause);
};

bars.onkeydown = (event) => {
  const row = event.target.closest("li");
  const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
};

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.select();
  search.focus();
});
