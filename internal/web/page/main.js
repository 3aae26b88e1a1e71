// Chooses the job, and hands the view to each panel.

import { element, find, syncList, visible } from "./dom.js";
import { Feed } from "./feed.js";
import { followHistory } from "./history.js";
import { followStatus, showFailure } from "./status.js";
import { followTop } from "./top.js";
import { followTrending } from "./trending.js";
import { changeView, currentView, onViewChange } from "./view.js";

const chooser = find("#job");
let jobs = [];

function show() {
  const view = currentView();
  if (!view.job) return;
  document.title = `${visible(view.job)} · jetcount`;
  syncList(chooser, [...new Set([...jobs, view.job])], {
    key: (name) => name,
    create: (name) => Object.assign(element("option", "", visible(name)), { value: name }),
  });
  if (chooser.value !== view.job) chooser.value = view.job;
  for (const follow of [followStatus, followTop, followTrending, followHistory]) follow(view);
}

// A URL without a job gets one, so that it means the same to whoever opens it next.
function showJobs(reply) {
  jobs = reply.jobs;
  const first = jobs.includes(reply.default) ? reply.default : jobs[0] ?? reply.default;
  changeView({ job: currentView().job || first }, { replace: true });
  show();
}

chooser.onchange = () => changeView({ job: chooser.value, prefix: "", hide: [], word: "" });
onViewChange(show);
new Feed({
  interval: 3000,
  onReply: showJobs,
  onError: (error) => currentView().job || showFailure(error, [error]),
}).follow("api/jobs");
show();
