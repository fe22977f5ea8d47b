// The picture that explains one alert.

import { blame, episode } from "./alerts.js";
import { h, svg } from "./dom.js";
import { fixed } from "./format.js";
import { card, legend, shortened } from "./parts.js";
import { extent } from "./plot.js";
import { timeline } from "./timeline.js";

const VARIABLES_DRAWN = 4;

/** The alert's variables come first. `focus` is the span to show first. */
export function alertTimeline(alert, trace, focus, others = []) {
  const marked = episode(alert);
  const order = alert.variables.map((it) => it.name);
  const rank = ({ name }) => (order.includes(name) ? order.indexOf(name) : order.length);
  const variables = trace.variables.toSorted((a, b) => rank(a) - rank(b));
  if (variables.length === 1 && ["shift", "drift"].includes(alert.kind) && alert.before != null) {
    variables[0] = { ...variables[0], reference: { y: alert.before, from: marked.onset, to: marked.resolved } };
  }
  const options = { episodes: [marked, ...others.map(episode)], focus, restAt: marked.fired, rare: alert.detectors };
  return withVariables({ ...trace, variables }, options);
}

/** A timeline of the first few variables, with a button for more. */
export const withVariables = (trace, options) =>
  shortened(
    trace.variables,
    VARIABLES_DRAWN,
    (variables) => timeline({ ...trace, variables }, options),
    "Show more variables",
  );

/** Cards on a vector stream's variables; none for a stream of single numbers. */
export const culprits = (alert, trace) => [
  alert.kind === "correlation" && relation(alert, trace),
  alert.variables.length > 0 && card("Variables to blame", shortened(alert.variables, 8, blame)),
];

/** One variable of the pair against the other, before the onset and since. */
function relation(alert, { times, variables }) {
  const pair = alert.variables.slice(0, 2).map(({ name }) => variables.find((it) => it.name === name));
  if (pair.length < 2 || pair.includes(undefined)) return null;
  const { onset, fired, resolved } = episode(alert);
  const [across, up] = pair.map((it) => it.value);
  const known = [...times.keys()].filter((at) => across[at] != null && up[at] != null);
  const before = known.filter((at) => times[at] < onset).slice(-150);
  const between = (from, to) => known.filter((at) => times[at] >= from && times[at] < to);
  const since = [...between(onset, fired).slice(-20), ...between(fired, resolved ?? Infinity).slice(0, 130)];
  const [x, y] = [across, up].map((column) => {
    const [low, high] = extent([...before, ...since].map((at) => column[at]));
    return (at) => (column[at] - low) / (high - low || 1);
  });
  const dot = (tone) => (at) => svg(`circle.${tone}`, { cx: 8 + 284 * x(at), cy: 172 - 164 * y(at), r: 2.5 });
  return card(
    "The relation that changed",
    legend([
      ["dot.before", `before: correlation ${fixed(alert.before)}`],
      ["dot.after", `since: ${fixed(alert.after)}`],
    ]),
    h("p.note", "↑ ", h("bdi", pair[1].name)),
    svg(
      "svg.scatter",
      { viewBox: "0 0 300 180", role: "img", "aria-label": `${pair[1].name} against ${pair[0].name}` },
      before.map(dot("before")),
      since.map(dot("after")),
    ),
    h("p.note.right", h("bdi", pair[0].name), " →"),
  );
}
