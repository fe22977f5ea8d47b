// A small chart for each column: how it is spread in two sets of rows.

import { h } from "../shared/dom.js";
import { legend, note, shortened } from "../shared/parts.js";
import { axis, colour, line, plot } from "../shared/plot.js";

export function histograms(columns, firstName, secondName) {
  const paths = uPlot.paths.stepped({ align: 1 });
  const chart = ([name, edges, first, second]) => {
    const options = {
      height: 116,
      padding: [4, 18, 0, 18],
      scales: { x: { time: false }, y: { range: (_, _least, most) => [0, most] } },
      series: [
        {},
        line("accent", { paths, width: 1, fill: colour("band") }),
        line("contrast", { paths, width: 1, fill: colour("contrast-shade") }),
      ],
      axes: [axis({ grid: { show: false }, space: 56 }), { show: false }],
    };
    return h(
      "div",
      h("h3", { title: name }, name),
      plot(options, [edges, [...first, 0], [...second, 0]], `Histogram of ${name}`),
    );
  };
  return [
    legend([
      ["dot.before", firstName],
      ["dot.after", secondName],
    ]),
    shortened(columns, 12, (some) => h("div.multiples", some.map(chart))),
    note("Heights are shares of each set's own rows. The outer bars also hold the few rows beyond them."),
  ];
}
