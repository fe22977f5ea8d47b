// The first view: open and recent incidents, those held back, and every alert.

import { alertList, entry, glyph } from "../shared/alerts.js";
import { h } from "../shared/dom.js";
import { ago, count, duration, moment, seconds } from "../shared/format.js";
import { badge, card, empty, heading, labels, note, prose, score } from "../shared/parts.js";
import { get } from "./api.js";
import { matching, pager, search, tabs } from "./controls.js";
import { alertLink, link } from "./links.js";
import { welcome } from "./welcome.js";

const PAGE = 50;

export async function incidentsView(parameters) {
  const { view, match } = parameters;
  const list = view === "alerts" ? allAlerts : view === "held" ? heldBack : openAndRecent;
  const [{ content, title, isEmpty }, { receivers }] = await Promise.all([list(parameters), get("v1/receivers")]);
  if (isEmpty && !match && !(await get("v1/streams", { limit: 1 })).streams.length) return welcome();
  const choices = [
    ["Incidents", null, openAndRecent],
    ["Held back", "held", heldBack],
    ["All alerts", "alerts", allAlerts],
  ];
  const failing = receivers.filter((it) => it.pending && it.error);
  return {
    title,
    content: [
      heading("Incidents", tabs(choices.map(([text, name, own]) => [text, link({ view: name, match }), own === list]))),
      failing.map((it) =>
        h("p.banner.bad", h("b", it.name), ` has not taken ${count(it.pending, "incident")}: ${it.error}`),
      ),
      search(parameters),
      content,
      !receivers.length && note("No receiver is configured, so incidents show here and notify nobody."),
    ],
  };
}

/** Each list has a cursor of its own, and is shown alone past its first page. */
async function openAndRecent(parameters) {
  const { match, cursor, status } = parameters;
  const fetchAll = (wanted) =>
    get("v1/incidents", { status: wanted, held: false, match: matching(match), cursor, limit: PAGE });
  const [open, recent] = await Promise.all(
    ["firing", "resolved"].map((wanted) => (cursor && status !== wanted ? null : fetchAll(wanted))),
  );
  const section = (title, page, wanted, nothing) =>
    page && [
      card(title, page.incidents.length ? incidentList(page.incidents) : nothing),
      pager({ ...parameters, status: wanted }, page.next, "Older"),
    ];
  const amount = open?.incidents.length && !cursor ? `${open.incidents.length}${open.next ? "+" : ""}` : null;
  const content = [
    section(
      ["Open ", amount && badge(amount, "bad")],
      open,
      "firing",
      empty(
        match ? "No open incident matches." : "All quiet.",
        !match && "No incident is open, apart from any that were held back.",
      ),
    ),
    section("Resolved", recent, "resolved", empty(match ? "No resolved incident matches." : "None yet.")),
  ];
  return {
    title: amount ? `${amount} open` : "Incidents",
    content,
    isEmpty: !open?.incidents.length && !recent?.incidents.length,
  };
}

async function heldBack(parameters) {
  const { incidents, next } = await get("v1/incidents", {
    held: true,
    match: matching(parameters.match),
    cursor: parameters.cursor,
    limit: PAGE,
  });
  const nothing = empty(
    "Nothing was held back.",
    "An incident is held when it is too weak for its route's budget, is muted, or has no route.",
  );
  const content = [
    card(
      "Recorded, but nobody was notified",
      incidents.length ? incidentList(incidents, { withReasons: true }) : nothing,
    ),
    pager(parameters, next, "Older"),
  ];
  return { title: "Held back", content, isEmpty: !incidents.length };
}

async function allAlerts(parameters) {
  const { alerts, next } = await get("v1/alerts", {
    match: matching(parameters.match),
    cursor: parameters.cursor,
    limit: PAGE,
  });
  const content = [
    card(
      "Every alert, newest first",
      alerts.length ? alertList(alerts, alertLink) : empty(parameters.match ? "No alert matches." : "No alerts yet."),
    ),
    pager(parameters, next, "Older"),
  ];
  return { title: "Alerts", content, isEmpty: !alerts.length };
}

function incidentList(incidents, { withReasons } = {}) {
  const line = (incident) => {
    const [started, resolved] = [incident.started_at, incident.resolved_at].map(seconds);
    const { first } = incident;
    return entry({
      picture: glyph({ ...first, status: incident.status }),
      href: link({ incident: incident.id }),
      text: first.summary,
      details: [
        incident.count > 1 && badge(`and ${count(incident.count - 1, "more stream")}`),
        labels(incident.labels),
        resolved &&
          first.resolved_at &&
          incident.count === 1 &&
          h("span", `lasted ${duration(seconds(first.resolved_at) - started)}`),
        withReasons && h("span", prose(`Held: ${incident.held}`)),
      ],
      aside: [
        score(incident.score),
        h("time", { datetime: incident.started_at, title: moment(started) }, ago(started)),
      ],
    });
  };
  return h("ul.entries", incidents.map(line));
}
