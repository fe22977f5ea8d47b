// Alerts drawn on a chart: the time that each was open, and when it began, fired and resolved.

import { colour, font, rule } from "./plot.js";

const MOST_RULED = 3;

const inView = (chart, episodes) =>
  episodes.filter((it) => it.onset <= chart.scales.x.max && (it.resolved ?? Infinity) >= chart.scales.x.min);

/** Behind the data. */
export function shade(chart, episodes) {
  const { ctx, bbox } = chart;
  const across = (time) => Math.min(Math.max(chart.valToPos(time, "x", true), bbox.left), bbox.left + bbox.width);
  ctx.save();
  ctx.fillStyle = colour("episode")();
  for (const { onset, resolved } of inView(chart, episodes)) {
    ctx.fillRect(across(onset), bbox.top, across(resolved ?? Infinity) - across(onset), bbox.height);
  }
  ctx.restore();
}

export function mark(chart, episodes) {
  const shown = inView(chart, episodes);
  for (const { onset, fired } of shown.length <= MOST_RULED ? shown : []) {
    if (onset < fired) rule(chart, { x: onset }, "muted", [3, 3]);
    rule(chart, { x: fired }, "bad");
  }
}

/** Above the chart: a pointer at each firing and, if there is only one, words. */
export function annotate(chart, episodes) {
  const { ctx, bbox } = chart;
  const ratio = uPlot.pxRatio;
  const shown = inView(chart, episodes);
  const across = (time) => chart.valToPos(time, "x", true);
  const isVisible = (time) => time != null && time >= chart.scales.x.min && time <= chart.scales.x.max;
  ctx.save();
  ctx.fillStyle = colour("bad")();
  for (const { fired } of shown.filter((it) => isVisible(it.fired))) {
    ctx.beginPath();
    for (const [x, y] of [
      [-4, -6],
      [4, -6],
      [0, 0],
    ])
      ctx.lineTo(across(fired) + x * ratio, bbox.top + y * ratio);
    ctx.fill();
  }
  if (shown.length === 1) {
    const { onset, fired, resolved } = shown[0];
    const taken = [];
    Object.assign(ctx, { font: font(ratio), textAlign: "left", textBaseline: "bottom" });
    const write = (text, time, name, sides) => {
      const width = ctx.measureText(text).width;
      const gap = 7 * ratio;
      const fits = (left) =>
        left >= 0 &&
        left + width <= ctx.canvas.width &&
        taken.every(([a, b]) => left > b + gap || left + width < a - gap);
      const left = sides
        .map((side) => across(time) + (side > 0 ? gap : side < 0 ? -gap - width : -width / 2))
        .find(fits);
      if (!isVisible(time) || left == null) return;
      taken.push([left, left + width]);
      ctx.fillStyle = colour(name)();
      ctx.fillText(text, left, bbox.top - ratio);
    };
    write("fired", fired, "bad", [1, -1]);
    if (onset < fired) write("began", onset, "muted", [-1, 1]);
    write("resolved", resolved, "muted", across(resolved) - across(fired) > 100 * ratio ? [1, -1] : [1]);
  }
  ctx.restore();
}
