// `henka backtest`: an overview, a view of each charted stream, and a view of each alert.

import { alertFacts, alertList, entry, episode, glyph } from "../shared/alerts.js";
import { h, replace } from "../shared/dom.js";
import { alertTimeline, culprits, withVariables } from "../shared/explanation.js";
import { count, date, duration, fixed, minute, moment, seconds } from "../shared/format.js";
import { badge, card, empty, facts, heading, labels, note, score, shortened, table } from "../shared/parts.js";
import { embedded, frame, report } from "./frame.js";

const AROUND = 100;
const { totals } = report;
const content = frame("Backtest");
const charted = report.streams
  .map((it, part) => ({ ...it, part }))
  .sort((a, b) => (b.alerts > 0) - (a.alerts > 0) || b.score - a.score);
const toAlert = (alert) => `#alert=${alert.id}`;
const back = () => h("a", { href: "#" }, "← Overview");
const alertsOf = (stream) =>
  report.alerts.filter((it) => it.stream === stream.id).sort((a, b) => seconds(a.fired_at) - seconds(b.fired_at));

function traceOf(stream) {
  const trace = embedded(`part-${stream.part}`);
  const titled = (it) => ({
    ...it,
    title: (it.name ?? stream.name) + (stream.rates.includes(it.name) ? ", per second" : ""),
  });
  return { ...trace, variables: trace.variables.map(titled) };
}

function wholeChart(stream) {
  const trace = traceOf(stream);
  return [
    withVariables(trace, { episodes: alertsOf(stream).map(episode) }),
    trace.thinned &&
      note(
        `Of its ${count(stream.points, "point")}, the chart keeps each stretch's highest, lowest and strangest, and all around its strongest alerts.`,
      ),
    stream.variables > trace.variables.length &&
      note(`The report holds ${trace.variables.length} of its ${stream.variables} variables.`),
  ];
}

function overview() {
  const [leading] = charted;
  const figures = [
    ["Streams", totals.streams.toLocaleString("en")],
    ["Points", totals.points.toLocaleString("en")],
    ["Covering", duration(totals.end - totals.start)],
    ["Alerts", totals.alerts.toLocaleString("en")],
    ["Incidents", [totals.incidents.toLocaleString("en"), totals.held > 0 && h("small", ` ${totals.held} held back`)]],
  ];
  const some =
    report.alerts.length < totals.alerts
      ? `The ${count(report.alerts.length, "strongest alert")}`
      : "Alerts, the strongest first";
  const isWorthListing = report.incidents.some((it) => it.count > 1 || it.held);
  return [
    heading([...new Set([totals.start, totals.end].map(date))].join(" to ")),
    card(
      null,
      facts(figures, "row.large"),
      totals.warming > 0 &&
        note(`${count(totals.warming, "stream")} never finished warming up, and could raise no alert.`),
    ),
    card([charted.length > 1 && "The highest score: ", leading.name, " ", labels(leading.labels)], wholeChart(leading)),
    report.accuracy && accuracyCard(report.accuracy),
    isWorthListing && card("Incidents, the strongest first", shortened(report.incidents, 10, incidentList)),
    card(
      some,
      totals.alerts ? shortened(report.alerts, 10, (alerts) => alertList(alerts, toAlert)) : empty("No alerts."),
    ),
    charted.length > 1 &&
      card(
        charted.length < totals.streams ? `The ${charted.length} streams with the highest scores` : "Streams",
        shortened(charted, 20, streamTable),
      ),
  ];
}

function incidentList(incidents) {
  const item = (it) =>
    entry({
      picture: glyph(it.first),
      href: toAlert(it.first),
      text: it.summary,
      details: [it.count > 1 && badge(count(it.count, "stream")), it.held && `Held: ${it.held}`],
      aside: [score(it.score), h("time", moment(seconds(it.started_at), minute))],
    });
  return h("ul.entries", incidents.map(item));
}

function streamTable(streams) {
  const columns = [
    ["Stream", (it) => [h("a", { href: `#stream=${it.id}` }, it.name), " ", labels(it.labels)], "name"],
    ["Points", (it) => it.points.toLocaleString("en"), "right.wide"],
    ["Alerts", (it) => it.alerts, "right"],
    ["Highest score", (it) => score(it.score), "right"],
  ];
  return table(columns, streams);
}

function accuracyCard({ rows, configured, best }) {
  const columns = [
    [
      "false_alerts",
      (it) => [
        h("code", it.rate),
        " ",
        it.rate === configured && badge("configured"),
        " ",
        it.rate === best && it.caught > 0 && badge("best", "good"),
      ],
    ],
    ["Caught", (it) => `${it.caught} of ${it.events}`, "right"],
    ["False alerts", (it) => it.false_alerts, "right"],
    ["Precision", (it) => fixed(it.precision), "right.wide"],
    ["Recall", (it) => fixed(it.recall), "right.wide"],
    ["F1", (it) => fixed(it.f1), "right"],
    ["Median delay", (it) => (it.median_delay == null ? "–" : duration(it.median_delay / 1000)), "right.wide"],
  ];
  return card("Against the labels", table(columns, rows));
}

function streamView(stream) {
  const alerts = alertsOf(stream).map((it) => ({ ...it, labels: {} }));
  return [
    h("div.lead", h("div.crumbs", back()), heading(stream.name), labels(stream.labels)),
    card(null, wholeChart(stream)),
    card("Alerts", alerts.length ? shortened(alerts, 20, (some) => alertList(some, toAlert)) : empty("No alerts.")),
  ];
}

function alertView(alert) {
  const stream = charted.find((it) => it.id === alert.stream);
  const trace = stream && traceOf(stream);
  const others = stream ? alertsOf(stream).filter((it) => it.id !== alert.id) : [];
  const picture = trace
    ? alertTimeline(alert, trace, around(episode(alert), trace.times), others)
    : empty("This stream has no chart here.", "To draw it, backtest it alone.");
  const chart = card(null, alertFacts(alert), picture);
  const aside = trace ? culprits(alert, trace).filter(Boolean) : [];
  const crumbs = h(
    "div.crumbs",
    back(),
    stream && h("a", { href: `#stream=${stream.id}` }, "The whole stream"),
    badge(alert.kind),
  );
  return [
    h("div.lead", crumbs, heading(alert.summary), labels(alert.labels)),
    aside.length ? h("div.columns", chart, h("div.stack", aside)) : chart,
  ];
}

function around({ onset, fired, resolved }, times) {
  const at = (time, steps) =>
    times[Math.min(Math.max(times.findLastIndex((it) => it <= time) + steps, 0), times.length - 1)];
  const end = resolved ?? times.at(-1);
  return [
    Math.max(Math.min(at(onset, -AROUND), onset - (end - onset) / 2), times[0]),
    at(Math.max(end, fired), AROUND / 2),
  ];
}

function draw() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const alert = [...report.alerts, ...report.incidents.map((it) => it.first)].find(
    (it) => it.id === asked.get("alert"),
  );
  const stream = charted.find((it) => it.id === asked.get("stream"));
  replace(content, alert ? alertView(alert) : stream ? streamView(stream) : overview());
  if (alert || stream) content.querySelector("h1").focus({ preventScroll: true });
  if (alert || stream) scrollTo(0, 0);
}

addEventListener("hashchange", draw);
draw();
