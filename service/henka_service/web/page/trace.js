// From the API's held points to the columns that a timeline draws.

import { seconds } from "../shared/format.js";

const GAP = 4; // Times the usual step.

/** How a value may follow from what was sent: as it is, or as the rate of a counter or of a delta. */
const READINGS = [
  { unit: "", read: (raw) => raw },
  {
    unit: ", per second",
    read: (raw, before, step) => (before != null && raw >= before ? (raw - before) / step : null),
  },
  { unit: ", per second", read: (raw, before, step) => (before != null ? raw / step : null) },
];

/** Lists of points may overlap. Of two for one time, the one that still has its band wins. */
export function traceOf(name, ...lists) {
  const byTime = new Map();
  for (const point of lists.flat())
    if (byTime.get(point.time)?.value == null) byTime.set(point.time, { ...point, at: seconds(point.time) });
  const points = withGaps([...byTime.values()].sort((a, b) => a.at - b.at));
  const sent = points.findLast((point) => point.raw != null)?.raw;
  const names = typeof sent === "object" ? Object.keys(sent) : [null];
  const variables = names.map((variable) => variableOf(points, variable, name));
  // With a `step`, only the point that closes a bucket has a value, and the line must not break at the others.
  const kept = [...points.keys()].filter((at) => points[at].isGap || variables.some((it) => it.value[at] != null));
  if (kept.every((at) => points[at].isGap)) return null;
  const column = (read) => kept.map((at) => read(points[at], at) ?? null);
  const thinned = (it) =>
    Object.fromEntries(["value", "expected", "lower", "upper"].map((part) => [part, column((_, at) => it[part][at])]));
  const detectors = new Set(points.flatMap((point) => Object.keys(point.detectors ?? {})));
  return {
    times: column((point) => point.at),
    variables: variables.map((it) => ({ ...it, ...thinned(it) })),
    score: column((point) => point.score),
    detectors: [...detectors].map((detector) => [detector, column((point) => point.detectors?.[detector])]),
    unkept: unkeptSpans(points),
  };
}

function unkeptSpans(points) {
  const spans = [];
  points
    .filter((point) => !point.isGap)
    .forEach((point, at, sent) => {
      if (point.detectors) return;
      if (at && !sent[at - 1].detectors) spans.at(-1)[1] = point.at;
      else spans.push([point.at, point.at]);
    });
  return spans;
}

/** Older points keep only what was sent. They are read in the way that gives the newer ones their values, if one does. */
function variableOf(points, variable, name) {
  const [raw, value, expected, lower, upper] = ["raw", "value", "expected", "lower", "upper"].map((part) =>
    points.map((point) => (variable == null ? point[part] : point[part]?.[variable]) ?? null),
  );
  const known = [...value.keys()].filter((at) => value[at] != null);
  const readings = READINGS.map(({ unit, read }) => {
    const values = raw.map((sent, at) =>
      sent == null ? null : read(sent, raw[at - 1], points[at].at - points[at - 1]?.at),
    );
    return {
      unit,
      values,
      right: known.filter((at) => values[at] != null && Math.abs(values[at] - value[at]) <= 1e-4 * Math.abs(value[at]))
        .length,
    };
  });
  const best = readings.reduce((a, b) => (b.right > a.right ? b : a));
  const isRight = best.right >= 0.9 * known.length;
  const title = (variable ?? name) + (isRight ? best.unit : "");
  return {
    name: variable,
    title,
    value: value.map((it, at) => it ?? (isRight ? best.values[at] : null)),
    expected,
    lower,
    upper,
  };
}

/** An empty point in each long pause, so that no line is drawn across it. */
function withGaps(points) {
  const steps = points.slice(1).map((point, at) => point.at - points[at].at);
  const usual = steps.toSorted((a, b) => a - b)[Math.floor(0.9 * (steps.length - 1))];
  return points.flatMap((point, at) =>
    steps[at] > GAP * usual ? [point, { at: point.at + usual, isGap: true }] : [point],
  );
}
