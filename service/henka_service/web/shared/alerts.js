// How an alert is shown, on the page and in a backtest's report.

import { h, svg } from "./dom.js";
import { duration, minute, moment, percent, seconds, words } from "./format.js";
import { badge, bar, facts, labels, score, table } from "./parts.js";

const GLYPHS = {
  spike: "M2 17h7l3-11 3 11h7",
  shift: "M2 17h9V7h11",
  drift: "M2 17h6L22 7",
  variance: "M2 12l2-1 2 2 2-2 2 1 2-6 3 12 3-12 3 10",
  pattern: "M2 12c2-7 4-7 5.5 0s3.5 7 5 0l1.5-4 2 8 2-8 2 8 2-4",
  flatline: "M2 12l2-5 3 10 3-8 1 3h11",
  correlation: "M2 14h7c5 0 6-8 13-8M2 18h7c5 0 7 1 13 1",
  silence: "M2 13l3-5 3 8 3-4M15 12h.1M18.5 12h.1M22 12h.1",
};

/** A small picture of the alert's kind. */
export function glyph({ kind, direction, status }) {
  const isFlipped = direction === "down" && kind !== "correlation";
  const transform = isFlipped && (kind === "variance" ? "matrix(-1 0 0 1 24 0)" : "matrix(1 0 0 -1 0 24)");
  const picture = svg("svg", { viewBox: "0 0 24 24" }, svg("path", { d: GLYPHS[kind], transform }));
  return h(`span.glyph.${status}`, { role: "img", "aria-label": `${status} ${kind}`, title: kind }, picture);
}

export const statusBadge = ({ status }) =>
  badge(status === "firing" ? "Firing" : "Resolved", status === "firing" ? "bad" : "");

/** An alert or an incident as one line of a list: a picture, a linked sentence, details, and a column at the right. */
export const entry = ({ picture, href, text, details, aside, isCurrent }) =>
  h(
    "li.entry",
    picture,
    h("div.body", h("a.cover", { href, "aria-current": isCurrent && "true" }, text), h("div.details", details)),
    h("div.aside", aside),
  );

export function alertList(alerts, hrefOf, current) {
  const line = (alert) =>
    entry({
      picture: glyph(alert),
      href: hrefOf(alert),
      text: alert.summary,
      details: labels(alert.labels),
      aside: [score(alert.score), h("time", { datetime: alert.fired_at }, moment(seconds(alert.fired_at), minute))],
      isCurrent: alert.id === current,
    });
  return h("ul.entries", alerts.map(line));
}

export function alertFacts(alert) {
  const [onset, fired, resolved] = [alert.onset, alert.fired_at, alert.resolved_at].map(seconds);
  const then = (time, since) => [moment(time), time > since && h("small", ` ${duration(time - since)} later`)];
  const pairs = [
    ["Score", score(alert.score)],
    ["Began", moment(onset)],
    ["Fired", then(fired, onset)],
    resolved && ["Resolved", then(resolved, fired)],
    alert.detectors.length > 0 && ["Seen by", alert.detectors.map(words).join(", ")],
  ];
  return facts(pairs, "row");
}

export const blame = (variables) =>
  table(
    [
      ["Variable", (it) => it.name, "name"],
      ["Share of the alert", (it) => bar(it.share), "half"],
      ["", (it) => percent(it.share), "right"],
    ],
    variables,
  );

/** An alert's times as a chart takes them. */
export const episode = (alert) => ({
  onset: seconds(alert.onset),
  fired: seconds(alert.fired_at),
  resolved: seconds(alert.resolved_at),
});
