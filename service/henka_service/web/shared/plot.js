// uPlot in the page's colours, as wide as its box, and only for as long as its box is in the document.

import { h } from "./dom.js";
import { digitsFor, number } from "./format.js";

const living = new Set();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  living.forEach((chart) => chart.redraw(false, true)),
);

/** A canvas knows no CSS variables, so uPlot is given functions that look them up. */
export const colour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const font = (scale = 1) => `${11 * scale}px ${getComputedStyle(document.body).fontFamily}`;

export const line = (name, options) => ({ stroke: colour(name), width: 1.5, points: { show: false }, ...options });

export const axis = (options) => ({
  font: font(),
  stroke: colour("muted"),
  grid: { stroke: colour("grid"), width: 1 },
  ticks: { show: false },
  gap: 6,
  size: 26,
  values: (_, ticks, _axis, _space, step) => ticks.map((tick) => number(tick, digitsFor(tick, step / 2))),
  ...options,
});

/** The box, which has its height at once. `box.chart` is set once it has a width. */
export function plot(options, data, description) {
  const box = h("div.plot", { role: "img", "aria-label": description, style: { height: `${options.height}px` } });
  const observer = new ResizeObserver(() => {
    const size = { width: box.clientWidth, height: options.height };
    if (box.chart && !box.isConnected) {
      observer.disconnect();
      living.delete(box.chart);
      box.chart.destroy();
    } else if (box.chart) box.chart.setSize(size);
    else if (size.width) {
      const defaults = { legend: { show: false }, cursor: { show: false }, padding: [8, 12, 0, 0] };
      living.add((box.chart = new uPlot({ ...defaults, ...options, ...size }, data, box)));
    }
  });
  observer.observe(box);
  return box;
}

/** A line across the chart, at `{x}` or at `{y}`; `from` and `to` shorten the latter. For a draw hook. */
export function rule(chart, { x, y, from, to }, name, dash = []) {
  const { ctx, bbox } = chart;
  const ratio = uPlot.pxRatio;
  const at = (value, scale) => Math.round(chart.valToPos(value, scale, true));
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - ratio, 0, bbox.width + 2 * ratio, bbox.top + bbox.height);
  ctx.clip();
  ctx.beginPath();
  if (x == null) {
    ctx.moveTo(from == null ? bbox.left : at(from, "x"), at(y, "y"));
    ctx.lineTo(to == null ? bbox.left + bbox.width : at(to, "x"), at(y, "y"));
  } else {
    ctx.moveTo(at(x, "x"), bbox.top);
    ctx.lineTo(at(x, "x"), bbox.top + bbox.height);
  }
  Object.assign(ctx, { strokeStyle: colour(name)(), lineWidth: ratio });
  ctx.setLineDash(dash.map((length) => length * ratio));
  ctx.stroke();
  ctx.restore();
}

/** The lowest and highest of some columns, in which null stands for nothing. */
export function extent(...columns) {
  let low = Infinity;
  let high = -Infinity;
  for (const column of columns)
    for (const value of column) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}
