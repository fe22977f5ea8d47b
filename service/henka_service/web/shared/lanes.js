// The lanes of a timeline: a value in its band, or a score under the alert line.

import { annotate, mark, shade } from "./episodes.js";
import { date, day, digitsFor, fixed, minute, number, second } from "./format.js";
import { axis, colour, extent, font, line, rule } from "./plot.js";

const DAY = 86400;

/** Points with no neighbour make no line, so they get a dot. */
const dots = (name) => ({
  show: false,
  size: 4,
  fill: colour(name),
  filter: ({ data }, series) =>
    data[series].flatMap((value, at, all) => (value != null && all[at - 1] == null && all[at + 1] == null ? [at] : [])),
});

/** `reference` is a level to draw from a time on. */
export function valueLane({ title, value, expected, lower, upper, reference }, height) {
  const [low, high] = extent(value, lower, upper);
  const digits = digitsFor(Math.max(-low, high), (high - low) / 100);
  const band = (at) =>
    `expected ${number(expected[at], digits)} (${number(lower[at], digits)} to ${number(upper[at], digits)})`;
  const range = (_, least, most) => {
    const [from, to] = extent([least, most, reference?.y]);
    const margin = 0.08 * (to - from) || Math.abs(to) / 10 || 1;
    return from > to ? [0, 1] : [from >= 0 ? Math.max(from - margin, 0) : from - margin, to + margin];
  };
  return {
    title,
    height,
    isValue: true,
    columns: [upper, lower, expected, value],
    series: [
      line("band", { width: 0 }),
      line("band", { width: 0 }),
      line("expected", { width: 1 }),
      line("accent", { width: value.length > 2000 ? 1 : 1.5, points: dots("accent") }),
    ],
    bands: [{ series: [1, 2], fill: colour("band") }],
    range,
    ticks: { space: 32 },
    widest: Math.max(number(low, digits).length, number(high, digits).length),
    read: (at) => [number(value[at], digits), expected[at] != null && band(at)],
    decorate: (chart) => reference && rule(chart, reference, "muted", [1, 3]),
  };
}

export function scoreLane(title, scores, { isMain, isRare, unkept = [] }) {
  const name = isMain ? "ink" : isRare ? "bad" : "muted";
  return {
    title,
    height: isMain ? 64 : 30,
    isSmall: !isMain,
    columns: [scores],
    series: [line(name, { width: 1.25, fill: colour(isRare ? "episode" : "shade"), points: dots(name) })],
    range: (_, _least, most) => [0, 1.1 * Math.max(most ?? 0, 1.1)],
    ticks: { splits: () => [1], grid: { show: false } },
    widest: 1,
    read: (at) => [fixed(scores[at])],
    decorate: (chart) => {
      rule(chart, { y: 0 }, "line");
      rule(chart, { y: 1 }, "threshold", [4, 3]);
      for (const span of unkept) caption(chart, span, "band and scores not kept");
    },
  };
}

/** Words low in the middle of a span of time, if they fit. */
function caption(chart, span, text) {
  const { ctx, bbox } = chart;
  const [left, right] = span.map((time) =>
    Math.min(Math.max(chart.valToPos(time, "x", true), bbox.left), bbox.left + bbox.width),
  );
  ctx.save();
  Object.assign(ctx, {
    font: font(uPlot.pxRatio),
    fillStyle: colour("muted")(),
    textAlign: "center",
    textBaseline: "bottom",
  });
  if (ctx.measureText(text).width < 0.95 * (right - left))
    ctx.fillText(text, (left + right) / 2, bbox.top + bbox.height - 3 * uPlot.pxRatio);
  ctx.restore();
}

/** uPlot's options for a lane. The first has the words about alerts above it. */
export function laneOptions(lane, { episodes, gutter, isFirst, hasAxis }) {
  const top = isFirst ? 18 : 5;
  return {
    height: lane.height + top + (hasAxis ? 26 : 2),
    padding: [top, 14, hasAxis ? 0 : 2, 0],
    series: [{}, ...lane.series],
    bands: lane.bands,
    axes: [timeAxis(hasAxis), axis({ size: gutter, ...lane.ticks })],
    hooks: {
      drawAxes: [(chart) => lane.isValue && shade(chart, episodes), (chart) => mark(chart, episodes)],
      draw: [lane.decorate, (chart) => isFirst && annotate(chart, episodes)],
    },
  };
}

function timeAxis(isLabelled) {
  const label = (time, step) => {
    if (step >= 28 * DAY) return date(time);
    return step >= DAY || new Date(time * 1000).setHours(0, 0, 0, 0) === time * 1000
      ? day(time)
      : step >= 60
        ? minute(time)
        : second(time);
  };
  const fits = (chart, time) => chart.valToPos(time, "x") < chart.bbox.width / uPlot.pxRatio - 14;
  const values = (chart, ticks, _axis, _space, step) =>
    ticks.map((time) => (isLabelled && fits(chart, time) ? label(time, step) : ""));
  return axis({ values, space: 84, size: isLabelled ? 26 : 0 });
}
