// `henka evaluate`: the methods' ranking, their curves, the worst mistakes, and the features.

import { h, replace } from "../shared/dom.js";
import { count, fixed, percent } from "../shared/format.js";
import { card, facts, heading, legend, note, table } from "../shared/parts.js";
import { axis, colour, line, plot } from "../shared/plot.js";
import { frame, report } from "./frame.js";
import { histograms } from "./histograms.js";

const FEW_ANOMALIES = 20;
const { methods, split } = report;
const [winner] = methods;
const curveCharts = h("div.stack");
const choices = [];

function choose(chosen) {
  choices.forEach((button, at) => (button.ariaPressed = at === chosen));
  replace(
    curveCharts,
    legend([
      ["accent", methods[chosen].method],
      ["dot.before", "its threshold"],
      methods.length > 1 && ["other", "the other methods"],
    ]),
    h(
      "div.halves",
      curves(
        `ROC, area ${fixed(methods[chosen].roc_area, 3)}`,
        ["false_alarm_rate", "False alarm rate"],
        ["recall", "Recall"],
        chosen,
      ),
      curves(
        `Precision and recall, average precision ${fixed(methods[chosen].average_precision, 3)}`,
        ["recall", "Recall"],
        ["precision", "Precision"],
        chosen,
      ),
    ),
  );
}

function curves(title, [across, acrossName], [up, upName], chosen) {
  const order = [...[...methods.keys()].filter((at) => at !== chosen), chosen];
  // Each curve has its own points, and they may share an x, so uPlot's own line builder does not do.
  const paths = (chart, series) => {
    const stroke = new Path2D();
    const [xs, ys] = chart.data[series];
    xs.forEach((x, at) => stroke.lineTo(chart.valToPos(x, "x", true), chart.valToPos(ys[at], "y", true)));
    return { stroke };
  };
  const threshold = (chart) => {
    const { ctx } = chart;
    const method = methods[chosen];
    ctx.beginPath();
    ctx.arc(
      chart.valToPos(method[across], "x", true),
      chart.valToPos(method[up] ?? 1, "y", true),
      4.5 * uPlot.pxRatio,
      0,
      2 * Math.PI,
    );
    ctx.fillStyle = colour("accent")();
    ctx.fill();
  };
  const unit = { time: false, range: [-0.015, 1.015] };
  const named = (label) =>
    axis({ label, labelSize: 18, labelFont: axis().font, splits: [0, 0.25, 0.5, 0.75, 1], size: 34 });
  const options = {
    mode: 2,
    height: 320,
    scales: { x: unit, y: unit },
    series: [
      {},
      ...order.map((at) =>
        line(at === chosen ? "accent" : "faint", {
          paths,
          width: at === chosen ? 2 : 1,
          facets: [{ scale: "x" }, { scale: "y" }],
        }),
      ),
    ],
    axes: [{ ...named(acrossName), size: 24 }, named(upName)],
    hooks: { draw: [threshold] },
  };
  return h(
    "div",
    h("h3.note", title),
    plot(options, [null, ...order.map((at) => [report.curves[at][across], report.curves[at][up]])], title),
  );
}

function ranking() {
  const measure = (title, key, classes = "") => [title, (it) => fixed(it[key], 3), `right.${classes}`];
  const columns = [
    [
      "Method",
      (it, at) => (choices[at] = h("button.small", { onclick: () => choose(at), title: "Show its curves" }, it.method)),
    ],
    ["F1", (it) => h("b", fixed(it.f1, 3)), "right"],
    measure("Precision", "precision"),
    measure("Recall", "recall"),
    measure("False alarms", "false_alarm_rate", "wide"),
    measure("Harmonic accuracy", "harmonic_accuracy", "wide"),
    measure("ROC area", "roc_area", "wide"),
    measure("Equal error", "equal_error_rate", "wide"),
  ];
  const skipped = Object.entries(report.skipped).map(([method, cause]) =>
    note(h("b", method), ` was skipped: ${cause}`),
  );
  return card("Methods, best first", table(columns, methods), skipped);
}

function mistakes(title, rows) {
  const columns = [
    ["Row", (it) => it.row, "tight"],
    [
      "Variables behind its score",
      (it) =>
        it.variables.map(({ name, share }, at) => [at > 0 && ", ", h("bdi", name), h("small", ` ${percent(share)}`)]),
    ],
    ["Score", (it) => fixed(it.score), "right"],
  ];
  return card(
    title,
    rows.length ? [table(columns, rows), note("The worst first. A score of 1 is the threshold.")] : note("None."),
  );
}

const headline = [
  ["Best method", winner.method],
  ["F1", fixed(winner.f1, 3)],
  ["Caught", `${winner.caught} of ${winner.caught + winner.missed}`],
  ["False alarms", percentage(winner.false_alarm_rate)],
];

function percentage(share) {
  return `${fixed(100 * share, 1)}%`;
}

replace(
  frame("Evaluation"),
  heading(report.source),
  card(
    null,
    facts(headline, "row.large"),
    note(
      `Fitted to ${count(split.training.normal, "normal row")}. Thresholds were chosen on ${count(split.validation.normal, "normal row")} and ${split.validation.anomalous} anomalous, `,
      `and every figure comes from the ${count(split.test.normal, "normal row")} and ${split.test.anomalous} anomalous that were left.`,
      split.test.anomalous < FEW_ANOMALIES &&
        " With so few anomalous rows, the order of close methods is mostly chance.",
    ),
  ),
  card("Curves", curveCharts),
  ranking(),
  h(
    "div.halves",
    mistakes(`${winner.method} missed ${count(winner.missed, "row")}`, report.misses),
    mistakes(`${winner.method} raised ${count(winner.false_alarms, "false alarm")}`, report.false_alarms),
  ),
  card("Features, the most telling first", histograms(report.histograms, "normal", "anomalous")),
);
choose(0);
