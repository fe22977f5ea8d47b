// The day and the week as a stream has learned them.

import { h, replace } from "../shared/dom.js";
import { digitsFor, number, percent } from "../shared/format.js";
import { bar, card, note } from "../shared/parts.js";
import { axis, extent, line, plot, rule } from "../shared/plot.js";

const ENOUGH = 0.12; // Of a day or a week. Less makes no shape.
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

export function shapeCard({ shape, variables, settings }) {
  if (!shape) return null;
  const { timezone } = settings;
  const charts = h("div.halves");
  const now = hourOfWeek(timezone);
  const draw = (variable) => {
    const column = (slots) => slots.map((slot) => (variable == null ? slot : slot?.[variable]) ?? null);
    replace(
      charts,
      season("A usual day", column(shape.day), 24, now % 24, 6, (hour) => `${String(hour).padStart(2, "0")}:00`),
      season("A usual week", column(shape.week), 168, now, 24, (hour) => WEEKDAYS[hour / 24] ?? ""),
    );
  };
  const onchange = ({ target }) => {
    target.dataset.touched = "";
    draw(variables[target.selectedIndex]);
  };
  draw(variables[0]);
  const choice =
    variables.length > 0 &&
    h(
      "select",
      { onchange, "aria-label": "Variable" },
      variables.map((name) => h("option", name)),
    );
  return card(
    "What it has learned",
    choice,
    charts,
    note(`Hours are in ${timezone}, the stream's zone. A dashed line marks now.`),
  );
}

function season(title, values, hours, now, tickEvery, label) {
  const [low, high] = extent(values);
  const seen = values.filter((value) => value != null).length / values.length;
  if (seen < ENOUGH)
    return h(
      "div",
      h("h3.note", title),
      h("div.empty", bar(seen, "quiet"), note(`Still learning: ${percent(seen)} seen.`)),
    );
  const ticks = Array.from({ length: hours / tickEvery + 1 }, (_, at) => at * tickEvery);
  const gutter = 14 + 6.5 * Math.max(4, number(high, digitsFor(high, (high - low) / 20)).length);
  const options = {
    height: 150,
    padding: [8, 18, 0, 0],
    scales: { x: { time: false, range: [0, hours] } },
    series: [{}, line("accent")],
    axes: [axis({ splits: ticks, values: ticks.map(label) }), axis({ size: gutter })],
    hooks: { draw: [(chart) => rule(chart, { x: now }, "muted", [3, 3])] },
  };
  const middles = values.map((_, slot) => ((slot + 0.5) * hours) / values.length);
  const progress = seen < 0.98 && `, ${percent(seen)} seen so far`;
  return h("div", h("h3.note", title, progress), plot(options, [middles, values], title));
}

function hourOfWeek(timeZone) {
  const format = new Intl.DateTimeFormat("en", {
    timeZone,
    weekday: "short",
    hour: "numeric",
    minute: "numeric",
    hourCycle: "h23",
  });
  const parts = Object.fromEntries(format.formatToParts().map(({ type, value }) => [type, value]));
  return 24 * WEEKDAYS.indexOf(parts.weekday) + Number(parts.hour) + parts.minute / 60;
}
