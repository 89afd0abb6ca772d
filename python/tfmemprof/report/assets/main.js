// Puts the page together: the answer first, then the views.
/** @import { Child, Device } from "./types.d.ts" */
import { count, data, size } from "./data.js";
import { div, element, nodes } from "./dom.js";
import { findingCards, leakCard, simulationCard, workerCards } from "./findings.js";
import { partsCard, peakSentence, peakTables } from "./peak.js";
import { poolCard } from "./pool.js";
import { processCards } from "./process.js";
import { remedyCards } from "./remedies.js";
import { sourceCards } from "./sources.js";
import { stepCard } from "./step.js";
import { timelineCards } from "./timeline.js";
import { timingCards } from "./timing.js";

/** @param {Device | undefined} device */
function figures(device) {
  /** @type {(value: string, name: string) => HTMLElement} */
  const figure = (value, name) => div("figure", element("b", {}, value), name);
  const rss = data.process.peak_rss_bytes;
  return div(
    "figures",
    figure(data.status, `after ${data.duration_seconds.toFixed(1)} s`),
    device && figure(size(device.peak_bytes), `${data.simulation ? "simulated " : ""}peak of tensors on ${device.label}`),
    rss ? figure(size(rss), "peak RSS") : null,
    data.steps && figure(count(data.steps.count), data.steps_are_lower_bounds ? "steps or more" : "steps"),
    device?.allocations ? figure(count(device.allocations), "allocations") : null,
  );
}

/**
 * With those of the process, unless they are the same.
 * @param {Device | undefined} device
 */
function remediesOf(device) {
  const own = data.remedies.filter((remedy) => remedy.target === device?.device);
  const others = data.remedies.filter(({ target, change }) => target === "process" && !own.some((same) => same.change === change));
  return [...own, ...others];
}

/**
 * @param {Device | undefined} device
 * @returns {Record<string, Child>}
 */
function viewsOf(device) {
  const full = device?.peak_bytes ? device : undefined;
  const refusal = device?.out_of_memory;
  const peak = {
    "The step": full?.step && stepCard(full, full.step),
    Layers: full && partsCard(full),
    "The pool": refusal?.pool && poolCard(refusal.pool, refusal.request_bytes),
  };
  const growth = { Timeline: device?.points.length ? timelineCards(device) : null, "What leaked": leakCard() };
  const source = { Source: sourceCards(device?.sources ?? data.sources) };
  const remedies = { Remedies: remedyCards(remediesOf(device)) };
  return {
    ...(data.findings[0]?.is_leak ? { ...source, ...growth, ...remedies, ...peak } : { ...peak, ...remedies, ...source, ...growth }),
    Tables: full && peakTables(full),
    "The whole process": processCards(data.process),
    Time: data.timing && timingCards(data.timing),
  };
}

const links = div("links");
const main = element("main");
const firstShown = Math.max(data.devices.findIndex((device) => device.out_of_memory), 0);
const picker = element(
  "select",
  { ariaLabel: "Device", onchange: show, hidden: data.devices.length < 2 },
  data.devices.map((device, at) => element("option", { selected: at === firstShown }, `${device.label}, ${size(device.peak_bytes)}`)),
);

function show() {
  /** @type {Device | undefined} */
  const device = data.devices[picker.selectedIndex];
  const views = Object.entries(viewsOf(device)).filter(([, body]) => nodes(body).length);
  const anchor = (/** @type {string} */ name) => `section-${name.toLowerCase().replaceAll(" ", "-")}`;
  document.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  links.replaceChildren(...["Findings", ...views.map(([name]) => name)].map((name) => element("a", { href: `#${anchor(name)}` }, name)));
  const answer = element(
    "section",
    { id: anchor("Findings") },
    element("h1", {}, data.command ?? "tfmemprof"),
    figures(device),
    data.failure && div("card finding oom", element("h3", {}, data.failure)),
    data.simulation && simulationCard(data.simulation),
    data.workers && workerCards(data.workers),
    findingCards(),
    device?.peak_bytes ? peakSentence(device) : null,
  );
  main.replaceChildren(answer, ...views.map(([name, body]) => element("section", { id: anchor(name) }, element("h2", {}, name), body)));
}

const root = document.documentElement.dataset;
root.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
const onclick = () => ((root.theme = root.theme === "dark" ? "light" : "dark"), show());
const theme = element("button", { type: "button", onclick }, "Light / dark");
document.body.prepend(element("nav", {}, element("strong", {}, "tfmemprof"), links, picker, theme), main);
document.title = `${data.command ?? "Report"} - tfmemprof`;
show();
