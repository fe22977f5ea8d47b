// `henka compare`: the verdict, the links that changed, and each variable before and after.

import { h, replace } from "../shared/dom.js";
import { digitsFor, fixed, number } from "../shared/format.js";
import { badge, bar, card, facts, heading, legend, note, shortened, table } from "../shared/parts.js";
import { frame, report } from "./frame.js";
import { histograms } from "./histograms.js";

const VERDICTS = {
  changed: ["Changed", "bad"],
  unchanged: ["No change found", "good"],
  too_few_rows: ["Too few rows to tell", "warn"],
};
const { result } = report;

const chance = (p) => (p == null ? "–" : p < 0.001 ? "< 0.001" : number(p, 2));

/** Two correlations on a scale from −1 to 1. */
function move({ before, after }) {
  const place = (value) => `${50 + 50 * value}%`;
  const way = { left: place(Math.min(before, after)), width: `${50 * Math.abs(after - before)}%` };
  return h(
    "span.move",
    { "aria-hidden": "true" },
    h("span.way", { style: way }),
    h("span.swatch.dot.before", { style: { left: place(before) } }),
    h("span.swatch.dot.after", { style: { left: place(after) } }),
  );
}

function changedLinks(links) {
  const columns = [
    ["Pair", ({ variables: [a, b] }) => [h("bdi", a), h("small", " and "), h("bdi", b)], "name"],
    ["From −1 to 1", move, "half"],
    ["Before", (it) => fixed(it.before), "right"],
    ["After", (it) => fixed(it.after), "right"],
    ["p", (it) => chance(it.p_value), "right.wide"],
  ];
  return [
    legend([
      ["dot.before", "before"],
      ["dot.after", "after"],
    ]),
    shortened(links, 12, (some) => table(columns, some)),
    note("A link is a partial correlation: how two variables move together once all the others are accounted for."),
  ];
}

function rankedVariables(variables) {
  const level = (mean, deviation) => [
    number(mean, digitsFor(mean, deviation / 10)),
    h("small", ` ± ${number(deviation, 2)}`),
  ];
  const columns = [
    ["Variable", (it) => [h("bdi", it.name), " ", it.changed && badge("changed", "bad")], "name"],
    ["KL score", (it) => bar(it.score / variables[0].score || 0, it.changed ? "" : "quiet"), "wide"],
    ["", (it) => fixed(it.score, 3), "right.tight.wide"],
    ["Before", (it) => level(it.mean_before, it.deviation_before), "right"],
    ["After", (it) => level(it.mean_after, it.deviation_after), "right"],
    ["p, level or spread", (it) => chance(it.p_value), "right.wide"],
  ];
  return shortened(variables, 12, (some) => table(columns, some));
}

const headline = [
  ["p-value", chance(result.p_value)],
  [
    "Divergence",
    [
      fixed(result.divergence, 3),
      result.divergence_by_chance != null && h("small", ` chance reaches ${fixed(result.divergence_by_chance, 3)}`),
    ],
  ],
  ["Rows before", number(result.rows[0], 12)],
  ["Rows after", number(result.rows[1], 12)],
];

replace(
  frame("Comparison"),
  h(
    "div.lead",
    h(
      "div.crumbs",
      badge(...VERDICTS[result.verdict]),
      h("span", h("bdi", report.before), " → ", h("bdi", report.after)),
    ),
    heading(result.summary),
  ),
  card(
    null,
    facts(headline, "row.large"),
    result.notes.length > 0 &&
      h(
        "div",
        result.notes.map((text) => note(text)),
      ),
  ),
  result.variables.length > 1 &&
    card("Links that changed", result.links.length ? changedLinks(result.links) : note("None was found.")),
  card("Variables, the most changed first", rankedVariables(result.variables)),
  card("Before and after", histograms(report.histograms, "before", "after")),
);
