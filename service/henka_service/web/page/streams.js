// Streams by selector, highest score first.

import { h, svg } from "../shared/dom.js";
import { ago, count, number, seconds } from "../shared/format.js";
import { badge, card, empty, heading, labels, note, score, table } from "../shared/parts.js";
import { extent } from "../shared/plot.js";
import { get } from "./api.js";
import { matching, pager, search } from "./controls.js";
import { link } from "./links.js";
import { welcome } from "./welcome.js";

const STATES = { warming: ["Warming", "warn"], stale: ["Ended"], damaged: ["Damaged", "bad"] };

export const stateBadge = ({ state, alerting }) =>
  alerting ? badge("Firing", "bad") : state in STATES && badge(...STATES[state]);

export async function streamsView(parameters) {
  const { match, cursor } = parameters;
  const { streams, total, trends, next } = await get("v1/streams", {
    sort: "score",
    trends: true,
    match: matching(match),
    cursor,
    limit: 50,
  });
  if (!total && !match) return welcome();
  const columns = [
    ["Stream", (it) => [h("a.cover", { href: link({ stream: it.id }) }, it.name), labels(it.labels)], "name"],
    ["", stateBadge, "tight.wide"],
    ["Trend", (it) => trend(trends[it.id] ?? [], it), "tight"],
    [
      "Value",
      (it) => (it.variables.length ? h("small", count(it.variables.length, "variable")) : number(it.value)),
      "right.tight.wide",
    ],
    ["Last point", (it) => it.time && h("small", ago(seconds(it.time))), "right.tight.wide"],
    ["Score", (it) => score(it.state === "stale" ? null : it.score), "right.tight"],
  ];
  const nothing = empty(
    "No stream matches.",
    "If it should be here, see ",
    h("a", { href: link({ view: "ingest" }) }, "what was refused"),
    ".",
  );
  const content = [
    heading(
      "Streams",
      note(`${count(total, match ? "matching stream" : "stream")}, by their highest score of the last minute or two`),
    ),
    search(parameters),
    card(null, streams.length ? table(columns, streams) : nothing),
    pager(parameters, next, "Lower scores"),
  ];
  return { title: "Streams", content, refresh: 30_000 };
}

/** The scale takes in the expected range, so that ordinary noise looks calm. */
function trend(values, { alerting: isFiring, lower, upper, variables: [first] }) {
  const band = [lower, upper].map((edge) => (first == null ? edge : edge[first]));
  const [low, high] = extent(values, band);
  const height = (value) => (high > low ? (26 * (high - value)) / (high - low) + 1 : 14);
  const steps = values.flatMap((value, at) => (value == null ? [] : `${at} ${height(value).toFixed(1)}`));
  const attributes = { viewBox: `0 0 ${Math.max(values.length - 1, 1)} 28`, preserveAspectRatio: "none", role: "img" };
  return (
    steps.length > 1 &&
    svg(
      `svg.trend.${isFiring ? "firing" : ""}`,
      {
        ...attributes,
        "aria-label": `Between ${extent(values)
          .map((it) => number(it))
          .join(" and ")}`,
      },
      svg("path", { d: `M${steps.join("L")}` }),
    )
  );
}
