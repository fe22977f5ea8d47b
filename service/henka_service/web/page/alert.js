// An alert's view, alone or as a member of an incident. A notification's link leads here.

import { alertFacts, alertList, episode, statusBadge } from "../shared/alerts.js";
import { h } from "../shared/dom.js";
import { alertTimeline, culprits } from "../shared/explanation.js";
import { count, moment, seconds, sentence } from "../shared/format.js";
import { badge, card, empty, facts, heading, labels, note, prose, score, shortened } from "../shared/parts.js";
import { acceptButton, markButtons, muteButton, mutedBanner } from "./actions.js";
import { get, ifGone, path } from "./api.js";
import { labelLink, link } from "./links.js";
import { traceOf } from "./trace.js";

const DELIVERY_TONES = { delivered: "good", pending: "", retrying: "warn", failed: "bad" };

export async function incidentView(parameters) {
  const group = await get(path`v1/incidents/${parameters.incident}`);
  const { first } = group.incident;
  const id = parameters.alert ?? first.id;
  const kept = [first, ...group.alerts].find((it) => it.id === id);
  // An incident may outlive its alerts' points, and the one about ingest as a whole never had any.
  const alert = await get(path`v1/alerts/${id}`).catch((error) =>
    kept && error.status === 404 ? { ...kept, points: [], mutes: [], outcomes: [] } : Promise.reject(error),
  );
  return explained(alert, group);
}

export async function alertView(parameters) {
  const alert = await get(path`v1/alerts/${parameters.alert}`);
  const home = alert.outcomes.find((it) => it.incident);
  return explained(alert, home && (await get(path`v1/incidents/${home.incident}`).catch(ifGone)));
}

async function explained(alert, group) {
  const stream = await get(path`v1/streams/${alert.stream}`).catch(ifGone);
  const trace = traceOf(alert.name, alert.points, adjoining(alert, stream?.recent ?? []));
  const incident = group?.incident;
  const isShared = incident?.count > 1;
  const crumbs = h(
    "div.crumbs",
    statusBadge(alert),
    badge(alert.kind),
    isShared && h("span", `One of ${count(incident.count, "stream")} in an incident that is ${incident.status}`),
  );
  const buttons = h(
    "div.toolbar",
    muteButton(alert, incident),
    alert.status === "firing" && alert.kind !== "silence" && stream && acceptButton(alert.stream, alert.id),
    alert.points.length > 0 && markButtons(alert),
    stream && h("a.button", { href: link({ stream: alert.stream }) }, "Open the stream"),
  );
  const picture = trace
    ? alertTimeline(alert, trace, focusOn(alert, trace))
    : empty("There are no points to draw.", "The stream's points of that time are not held.");
  const aside = [trace && culprits(alert, trace), isShared && members(group, alert)].flat().filter(Boolean);
  const chart = card(null, alertFacts(stream?.alert?.id === alert.id ? stream.alert : alert), picture);
  const told = notified(alert, group);
  const content = [
    h("div.lead", crumbs, heading(alert.summary), labels(alert.labels, labelLink)),
    buttons,
    alert.mutes.map(mutedBanner),
    aside.length ? h("div.columns", chart, h("div.stack", aside, told)) : [chart, told],
  ];
  return { title: alert.summary, content };
}

/** The stream's recent points, unless they are so much later that the alert would shrink to a line beside them. */
function adjoining(alert, recent) {
  if (!recent.length) return [];
  const from = seconds(recent[0].time);
  const to = seconds(recent.at(-1).time);
  const { onset, fired, resolved } = episode(alert);
  if (alert.kind === "silence") {
    const stillSilent = { time: new Date(1000 * (2 * fired - onset)).toISOString(), isGap: true };
    return from > fired ? [] : to > fired ? recent : [...recent, stillSilent];
  }
  return from - (resolved ?? fired) <= to - from && to >= fired ? recent : [];
}

/** From where the band starts, or well before the onset, to a while after the end. */
function focusOn(alert, { times, variables }) {
  const { onset, resolved } = episode(alert);
  const last = times.length - 1;
  const indexOf = (time) => times.findLastIndex((it) => it <= time);
  const banded = variables[0].expected.findIndex((it) => it != null);
  const start = Math.max(Math.min(banded < 0 ? 0 : banded, indexOf(onset) - 30), 0);
  const end = resolved == null ? last : Math.min(indexOf(resolved) + 20, last);
  return end > start ? [times[start], times[end]] : undefined;
}

function members({ incident, alerts }, current) {
  const shared = new Set(Object.keys(incident.labels));
  const own = (alert) => ({
    ...alert,
    labels: Object.fromEntries(Object.entries(alert.labels).filter(([label]) => !shared.has(label))),
  });
  const ordered = [incident.first, ...alerts.filter((it) => it.id !== incident.first.id)].map(own);
  const draw = (some) => alertList(some, (alert) => link({ incident: incident.id, alert: alert.id }), current.id);
  const rest =
    incident.count > ordered.length ? ` ${ordered.length} of ${incident.count.toLocaleString("en")} are kept.` : "";
  return card("In this incident", note(`The first to move, then the strongest.${rest}`), shortened(ordered, 6, draw));
}

function notified(alert, group) {
  if (!group)
    return (
      alert.outcomes.length > 0 &&
      card(
        "Notifications",
        alert.outcomes.map((it) => h("p", prose(sentence(it.detail)))),
      )
    );
  const { incident, deliveries } = group;
  const delivery = (it) => [
    it.receiver,
    [badge(it.state, DELIVERY_TONES[it.state]), it.delivered_at && h("small", ` ${moment(seconds(it.delivered_at))}`)],
  ];
  const elsewhere = alert.outcomes.filter((it) => it.incident && it.incident !== incident.id);
  return card(
    "Notifications",
    incident.held && h("p", prose(`Nobody was notified: ${incident.held}.`)),
    !incident.held &&
      !deliveries.length &&
      h("p", incident.notified_at ? "Its route has no receivers." : "It is waiting a few seconds for related alerts."),
    facts(
      [
        ["Incident's score", score(incident.score)],
        deliveries.length > 0 && ["Route", incident.route],
        ...deliveries.map(delivery),
      ],
      "row",
    ),
    deliveries.map((it) => it.error && h("p.problem", `${it.receiver}: ${it.error}`)),
    elsewhere.map((it) =>
      note(
        "Also in ",
        h("a", { href: link({ incident: it.incident, alert: alert.id }) }, `an incident of ${it.route ?? "no route"}`),
        ".",
      ),
    ),
  );
}
