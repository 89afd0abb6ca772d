// What would lower the peak: each remedy with the peak before and after, and its patch.
/** @import { Remedy } from "./types.d.ts" */
import { place, size } from "./data.js";
import { div, element, span } from "./dom.js";
import { prose } from "./findings.js";

const EFFECTS = { none: "changes no result", numerics: "changes the rounding", training: "changes the training" };

/** @param {Remedy} remedy */
function beforeAndAfter({ peak_bytes: peak, saves_bytes: saves, saves_range: [least, most] }) {
  /** @type {(name: string, bytes: number) => HTMLElement} */
  const part = (name, bytes) => element("span", { className: name, style: `width:${(100 * bytes) / peak}%` });
  const range = most > least * 1.05 && ` (${size(peak - most)} to ${size(peak - least)})`;
  return div(
    "change",
    div("gauge", part("after", peak - most), part("unsure", most - least)),
    span("", `${size(peak)} \u2192 `, element("b", {}, size(peak - saves)), span("soft", range)),
  );
}

/** @param {string} patch */
function patchView(patch) {
  /** @type {Record<string, string>} */
  const tones = { "+": "added", "-": "removed" };
  const lines = patch.split("\n").map((line) => span(tones[line[0]] ?? "soft", line, "\n"));
  // Bytes that are no UTF-8 cannot be saved from a page.
  const href = `data:text/x-diff;charset=utf-8,${/\p{Surrogate}/u.test(patch) ? "" : encodeURIComponent(patch)}`;
  const save = !href.endsWith(",") && element("a", { href, download: "remedy.patch" }, "Save it for patch -p1");
  return element("details", {}, element("summary", {}, "The patch"), element("pre", { className: "patch" }, lines), save);
}

/** @param {Remedy[]} remedies */
export function remedyCards(remedies) {
  const cards = remedies.map((remedy) =>
    div(
      "card remedy",
      div("bar", element("h3", {}, prose(remedy.change)), span("code", place(remedy)), span(`effect ${remedy.effect}`, remedy.condition ? "its effect depends on your code" : EFFECTS[remedy.effect])),
      remedy.condition && element("p", {}, prose(remedy.condition)),
      remedy.target === "process" && span("soft", "Of the whole process"),
      beforeAndAfter(remedy),
      remedy.patch && patchView(remedy.patch),
    )
  );
  const basis = "Each by itself, estimated by replaying the step of the peak. `tfmemprof advise` measures them.";
  return cards.length > 0 && [element("p", { className: "soft" }, prose(basis)), cards];
}
