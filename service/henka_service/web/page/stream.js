// A stream's view: what it did lately, what it has learned, what applies to it, and why it did not fire.

import { alertList, episode } from "../shared/alerts.js";
import { h } from "../shared/dom.js";
import { withVariables } from "../shared/explanation.js";
import { ago, count, duration, seconds, sentence } from "../shared/format.js";
import { badge, bar, card, empty, facts, heading, labels, note, prose, score, shortened } from "../shared/parts.js";
import { acceptButton, muteButton, mutedBanner, resetButton } from "./actions.js";
import { get, path } from "./api.js";
import { later } from "./controls.js";
import { alertLink, labelLink } from "./links.js";
import { shapeCard } from "./shape.js";
import { stateBadge } from "./streams.js";
import { traceOf } from "./trace.js";
import { whyCard } from "./why.js";

export async function streamView(parameters) {
  const stream = await get(path`v1/streams/${parameters.stream}`).catch((error) =>
    error.status === 409 ? error : Promise.reject(error),
  );
  if (stream instanceof Error) return damaged(parameters.stream, stream);
  const { alert, refusal } = stream;
  const trace = traceOf(stream.name, stream.recent);
  const figures = [
    ["Score", score(stream.score)],
    ["Last point", stream.time ? ago(seconds(stream.time)) : "none"],
    stream.cadence && ["Arrives every", duration(stream.cadence)],
    ["Points seen", stream.points.toLocaleString("en")],
  ];
  const charted = stream.recent.filter((point) => point.detectors).map((point) => seconds(point.time));
  const focus = charted.length > 1 && !stream.settings?.step ? [charted[0], charted.at(-1)] : undefined;
  const chart = trace
    ? withVariables(trace, { focus, episodes: alert ? [episode(alert)] : [], rare: alert?.detectors })
    : empty("There are no points to draw yet.");
  const content = [
    h(
      "div.lead",
      h("div.crumbs", stateBadge(stream) || badge("Scoring", "good"), badge(stream.type ?? "held")),
      heading(stream.name),
      labels(stream.labels, labelLink),
    ),
    h(
      "div.toolbar",
      muteButton(stream),
      alert && alert.kind !== "silence" && acceptButton(stream.id),
      resetButton(stream.id),
    ),
    alert && h("p.banner.bad", h("a", { href: alertLink(alert) }, alert.summary)),
    stream.mutes.map(mutedBanner),
    refusal &&
      h("p.banner.warn", h("b", `A point was refused ${ago(seconds(refusal.at))}. `), prose(sentence(refusal.detail))),
    h(
      "div.columns",
      h("div.stack", card(null, facts(figures, "row"), chart), shapeCard(stream)),
      h(
        "div.stack",
        stream.points_needed > 0 && warmUp(stream),
        whyCard(stream, parameters),
        rules(stream),
        card("Alerts", later(pastAlerts(stream))),
      ),
    ),
  ];
  return { title: stream.name, content };
}

function damaged(id, error) {
  const content = [
    heading("A damaged stream"),
    card(null, empty(sentence(error.message)), h("div.toolbar.pager", resetButton(id))),
  ];
  return { title: "A damaged stream", content };
}

function warmUp({ points, points_needed: needed, cadence }) {
  const wait = cadence ? `, about ${duration(needed * cadence)}` : "";
  return card(
    "Warming up",
    bar(points / (points + needed), "warn"),
    h("p", `${count(needed, "more point")} before its first score${wait}.`),
    note(h("code", "henka backfill"), " warms a stream from its history."),
  );
}

function rules({ rules: matching, settings }) {
  const spelled = (value) => h("code", typeof value === "string" ? value : JSON.stringify(value));
  const isSet = ([, value]) => value && (typeof value !== "object" || Object.keys(value).length > 0);
  const pairs = (values) => facts(values.map(([key, value]) => [key, spelled(value)]));
  const inForce = Object.entries(settings ?? {})
    .filter(isSet)
    .filter(([key]) => key !== "type" && (key !== "aggregate" || settings.step));
  return card(
    "Rules that apply",
    !matching.length && note("None matches, so it has the defaults."),
    matching.map((rule) =>
      h(
        "pre",
        `rules[${rule.position}]: ${rule.match}`,
        Object.entries(rule.sets).map(([key, value]) => [
          "\n  ",
          key,
          ": ",
          spelled(key === "missing_after" ? duration(value / 1000) : value),
        ]),
      ),
    ),
    matching.length > 0 && h("h3", "Together, with the defaults"),
    pairs(inForce),
  );
}

async function pastAlerts({ id }) {
  const { alerts } = await get("v1/alerts", { stream: id });
  const its = alerts.map((alert) => ({ ...alert, labels: {} }));
  return its.length ? shortened(its, 4, (some) => alertList(some, alertLink)) : note("It has raised none.");
}
