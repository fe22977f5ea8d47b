// A stream's values, bands and scores on one time axis, with one cursor and one zoom.

import { h, replace } from "./dom.js";
import { ZONE, moment, words } from "./format.js";
import { laneOptions, scoreLane, valueLane } from "./lanes.js";
import { legend } from "./parts.js";
import { plot } from "./plot.js";

const HELP = "Drag to zoom. Arrow keys move the cursor, + and − zoom, and 0 shows all.";
let made = 0;

/**
 * `trace` is `{times, variables: [{title, value, expected, lower, upper}], score, detectors: [[name, scores]]}`: columns
 * of one length, with Unix seconds for times and null for what is unknown. Its `unkept` lists the spans that have only
 * values. `focus` is the first span shown, `restAt` the time read out while there is no cursor, and `rare` the
 * detectors to stress.
 */
export function timeline(trace, { episodes = [], focus, restAt = Infinity, rare = [] } = {}) {
  const { times, variables } = trace;
  const key = `timeline ${made++}`;
  const hasNumbers = (column) => column.some((value) => value != null);
  const values = variables.map((it) => valueLane(it, variables.length > 1 ? 104 : 220));
  const detectors = trace.detectors.filter(([, scores]) => hasNumbers(scores));
  const lanes = [
    ...values,
    ...(hasNumbers(trace.score) ? [scoreLane("Score", trace.score, { isMain: true, unkept: trace.unkept })] : []),
    ...detectors.map(([name, scores]) => scoreLane(words(name), scores, { isRare: rare.includes(name) })),
  ];
  const gutter = 14 + 6.5 * Math.max(4, ...lanes.map((lane) => lane.widest));
  const whole = times.length > 1 ? [times[0], times.at(-1)] : [times[0] - 30, times[0] + 30];
  const resting = (times.findIndex((time) => time >= restAt) + times.length) % times.length; // The last, if none is so late.
  let span = focus ?? whole;
  let current = resting;

  const clock = h("span.clock");
  const readouts = lanes.map(() => h("span.readout"));
  const showAll = h(
    "button.small",
    { onclick: () => zoom(whole), hidden: span[0] <= whole[0] && span[1] >= whole[1] },
    "Show all",
  );

  function read(at) {
    current = at;
    replace(clock, moment(times[at]));
    lanes.forEach((lane, index) => {
      const [main, rest] = lane.read(at);
      replace(readouts[index], h("b", main), rest && h("span", rest));
    });
  }

  function zoom([from, to]) {
    span = [Math.max(from, whole[0]), Math.min(to, whole[1])];
    showAll.hidden = span[0] === whole[0] && span[1] === whole[1];
    figure.dataset.touched = "";
    for (const box of boxes) box.chart?.setScale("x", { min: span[0], max: span[1] });
  }

  function moveTo(index) {
    const at = Math.min(Math.max(index, 0), times.length - 1);
    const { chart } = boxes[0];
    const beyond = Math.min(times[at] - span[0], 0) + Math.max(times[at] - span[1], 0);
    if (beyond) zoom(span.map((time) => time + beyond));
    chart.setCursor(
      { left: (chart.over.clientWidth * (times[at] - span[0])) / (span[1] - span[0]), top: 1 },
      true,
      true,
    );
    read(at);
  }

  function onkeydown(event) {
    const stride = event.shiftKey ? 10 : 1;
    const scale = (factor) => zoom(span.map((time) => times[current] + (time - times[current]) * factor));
    const closer = () => span[1] - span[0] > 2 && scale(0.5);
    const keys = {
      ArrowLeft: () => moveTo(current - stride),
      ArrowRight: () => moveTo(current + stride),
      "+": closer,
      "=": closer,
      "-": () => scale(2),
      0: () => zoom(whole),
    };
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  }

  function onselect(chart) {
    const { left, width } = chart.select;
    if (width > 4) zoom([chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
    chart.setSelect({ left: 0, width: 0 }, false);
  }

  const boxes = lanes.map((lane, at) => {
    const hasAxis = at === values.length - 1 || at === lanes.length - 1;
    const options = laneOptions(lane, { episodes, gutter, isFirst: at === 0, hasAxis });
    const cursor = {
      y: false,
      points: { show: false },
      sync: { key },
      drag: { setScale: false },
      bind: { dblclick: () => null },
    };
    const hooks = {
      ...options.hooks,
      setSelect: [onselect],
      setCursor: at ? [] : [(chart) => read(chart.cursor.idx ?? resting)],
    };
    const scales = { x: { range: () => span }, y: { range: lane.range } };
    return plot({ ...options, cursor, hooks, scales }, [times, ...lane.columns], `${lane.title} over time`);
  });
  const rows = lanes.map((lane, at) =>
    h(`div.lane.${lane.isSmall ? "small" : ""}`, h("div.title", h("bdi", lane.title), readouts[at]), boxes[at]),
  );
  const meanings = legend([
    ["accent", "value"],
    variables.some((it) => hasNumbers(it.expected)) && ["band", "expected range"],
    variables.some((it) => it.reference) && ["reference", "level before"],
    episodes.length > 0 && ["episode", "alert"],
    lanes.length > values.length && ["threshold", "alert line"],
  ]);
  const figure = h(
    "figure.timeline",
    h("div.tools", meanings, h("span.when", showAll, clock)),
    h(
      "div.lanes",
      { tabindex: 0, role: "group", "aria-label": `Chart. ${HELP}`, onkeydown, ondblclick: () => zoom(whole) },
      rows,
    ),
    h(
      "figcaption.note",
      `Times are in ${ZONE}. `,
      trace.unkept?.length > 0 && "Some stretches keep only their values. ",
      h("span.wide", "Drag to zoom; keys: ← → + − 0."),
    ),
  );
  read(resting);
  return figure;
}
