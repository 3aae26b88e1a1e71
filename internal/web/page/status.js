// The job's totals, rate, lag and health, and what to do about a job with no input.

import { element, find, setText, syncList, visible } from "./dom.js";
import { Feed, queryURL } from "./feed.js";
import { exact, minutesIn, plural, rough } from "./format.js";
import { limitWindows } from "./top.js";

// The rate is an average over this many milliseconds, since input comes in bursts.
const rateSpan = 5000;
const noSuchJob = 404;

const feed = new Feed({ panel: find("#status"), interval: 1000, onReply: showStatus, onError: (error) => showFailure(error, []) });
let job = "";
let samples = [];

export function followStatus(view) {
  if (view.job === job) return;
  job = view.job;
  samples = [];
  showVerdict("", "Connecting");
  showProblems([]);
  showWelcome(null);
  setText(find("#rules"), "");
  feed.follow(queryURL(job, "status"));
}

function showStatus(status) {
  showFigure("#rate", rateAfter(status));
  showFigure("#lines", status.lines);
  showFigure("#total-words", status.total_words);
  showFigure("#distinct-words", status.distinct_words);
  showFigure("#lag", status.lag);
  showPartitions(status.partitions ?? []);
  setText(find("#rules"), visible(status.rules));
  const minutesKept = minutesIn(status.retention);
  limitWindows(minutesKept);
  find("#trending").hidden = minutesKept === 0;

  const problems = status.problems ?? [];
  const losses = status.dropped_lines ? [{ description: `The counts lack ${plural(status.dropped_lines, "line")}, dropped before being stored.` }] : [];
  showProblems([...problems, ...losses]);
  showVerdict(status.healthy ? "good" : "warning", status.healthy ? "Live" : plural(problems.length, "problem"));
  showWelcome(status.lines > 0 || status.lag > 0 ? null : {
    title: "Nothing counted yet",
    advice: "Send this job some text, and its words appear here as they are counted.",
    commands: [`jetcount publish --job ${job} app.log`, `nats pub jetcount.${job}.lines "hello world"`],
  });
}

export function showFailure(error, problems) {
  const missing = error.code === noSuchJob && /^[\w-]+$/.test(job);
  samples = [];
  showProblems(problems);
  showVerdict("bad", missing ? "No such job" : "Not live");
  showWelcome(missing ? { title: "There is no such job", advice: "Choose another above, or make it:", commands: [`jetcount job create ${job}`] } : null);
}

// rateAfter returns lines a second by the server's clock, or null until it has two samples.
function rateAfter(status) {
  const now = { time: Date.parse(status.time), lines: status.lines };
  samples = [...samples.filter((then) => now.time - then.time <= rateSpan && then.lines <= now.lines), now];
  const [first] = samples;
  return now.time > first.time ? ((now.lines - first.lines) * 1000) / (now.time - first.time) : null;
}

// An unknown figure is a dash, never 0.
function showFigure(selector, value) {
  const figure = find(selector);
  setText(figure, value === null ? "–" : rough(value));
  figure.title = value === null ? "Not known" : exact(value);
}

function showPartitions(partitions) {
  const isServed = (partition) => partition.owners?.length > 0;
  const served = partitions.filter(isServed).length;
  setText(find("#served"), `${served}/${partitions.length}`);
  find("#served").classList.toggle("short", served < partitions.length);
  syncList(find("#partitions"), partitions, {
    key: (partition) => partition.partition,
    create: () => element("i", ""),
    update(cell, partition) {
      cell.classList.toggle("missing", !isServed(partition));
      cell.title = `Partition ${partition.partition}: ${isServed(partition) ? `reducer ${partition.owners.join(", ")}` : "no reducer"}`;
    },
  });
}

function showVerdict(tone, text) {
  find("#verdict").className = tone;
  setText(find("#verdict"), text);
}

function showProblems(problems) {
  syncList(find("#problems"), problems, {
    key: (problem) => problem.description,
    create: (problem) => element("li", "", visible(problem.description)),
  });
}

function showWelcome(welcome) {
  find("#welcome").hidden = !welcome;
  find("#panels").hidden = Boolean(welcome);
  if (!welcome) return;
  setText(find("#welcome h2"), welcome.title);
  setText(find("#welcome p"), welcome.advice);
  syncList(find("#commands"), welcome.commands, { key: (command) => command, create: (command) => element("pre", "", command) });
}
