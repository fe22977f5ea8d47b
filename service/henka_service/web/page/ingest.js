// What this server has taken, and what it has refused and why.

import { h } from "../shared/dom.js";
import { ago, count, minute, moment, seconds, sentence, words } from "../shared/format.js";
import { badge, card, empty, facts, heading, labels, note, prose, table } from "../shared/parts.js";
import { get } from "./api.js";

const whole = (amount) => amount.toLocaleString("en");
const when = (it) => it.at && h("small", ago(seconds(it.at)));
const total = (tallies) => tallies.reduce((sum, it) => sum + it.count, 0);

export async function ingestView() {
  const { since, accepted, duplicate, skipped, points, requests, names } = await get("v1/refusals");
  const left = Object.entries(skipped);
  const figures = [
    ["Accepted", whole(accepted)],
    ["Sent twice", whole(duplicate)],
    ["Skipped on purpose", whole(left.reduce((sum, [, amount]) => sum + amount, 0))],
    ["Points refused", whole(total(points))],
    ["Requests refused", whole(total(requests))],
  ];
  const content = [
    heading("Ingest", note(`This server, since it started at ${moment(seconds(since), minute)}`)),
    card(
      null,
      facts(figures, "row.large"),
      left.length > 0 &&
        note(`Skipped: ${left.map(([reason, amount]) => `${whole(amount)} ${words(reason)}`).join(", ")}.`),
    ),
    !points.length && !requests.length && card(null, empty("Nothing was refused.")),
    points.length > 0 && card("Refused points, by reason", tallies(points, "Reason", "Points")),
    names.length > 0 && card("Where they came from", sources(names)),
    requests.length > 0 && card("Refused requests", tallies(requests, "Status", "Requests")),
  ];
  return { title: "Ingest", content };
}

function tallies(rows, kind, unit) {
  const columns = [
    [kind, (it) => badge(words(it.reason), "warn"), "tight"],
    ["The latest", (it) => prose(sentence(it.detail)), "name"],
    ["When", when, "right.tight.wide"],
    [unit, (it) => whole(it.count), "right.tight"],
  ];
  return table(columns, rows);
}

function sources(names) {
  const columns = [
    ["Reason", (it) => badge(words(it.reason), "warn"), "tight"],
    ["The latest", (it) => [h("b", it.name), " ", labels(it.labels), note(prose(sentence(it.detail)))], "name"],
    ["When", when, "right.tight.wide"],
    ["", (it) => count(it.streams, "stream"), "right.tight.wide"],
  ];
  return table(columns, names);
}
