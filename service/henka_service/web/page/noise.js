// The metric names that alert most, and the mutes in force.

import { h } from "../shared/dom.js";
import { count, minute, moment, number, seconds, selector } from "../shared/format.js";
import { bar, card, empty, heading, note, table } from "../shared/parts.js";
import { endMuteButton, muteButton, until } from "./actions.js";
import { get } from "./api.js";
import { tabs } from "./controls.js";
import { link } from "./links.js";

const PERIODS = [
  ["1h", "Hour"],
  ["1d", "Day"],
  ["7d", "Week"],
];

export async function noiseView({ since = "1d" }) {
  const [noisiest, { mutes }] = await Promise.all([get("v1/noisiest", { since, limit: 25 }), get("v1/mutes")]);
  const content = [
    heading(
      "Noise",
      tabs(PERIODS.map(([period, text]) => [text, link({ view: "noise", since: period }), period === since])),
    ),
    card("The noisiest metric names", noisiest.names.length ? ranking(noisiest) : empty("No alerts in this time.")),
    card(
      "Mutes",
      mutes.length
        ? muteTable(mutes)
        : empty("Nothing is muted.", "Mute from an alert, from a stream, or from the list above."),
    ),
  ];
  return { title: "Noise", content, refresh: 30_000 };
}

function ranking({ names, alerts, since, complete }) {
  const columns = [
    ["Name", (it) => h("a", { href: link({ view: "alerts", match: selector(it.name) }) }, it.name), "name"],
    ["", (it) => bar(it.alerts / names[0].alerts), "half.wide"],
    ["Alerts", (it) => number(it.alerts), "right.tight"],
    ["Streams", (it) => number(it.streams), "right.tight"],
    ["Mostly", (it) => it.kind, "tight.wide"],
    ["", (it) => muteButton({ name: it.name }, null, "button.small"), "right.tight"],
  ];
  return [
    note(`${complete ? "" : "The newest "}${count(alerts, "alert")}, since ${moment(seconds(since), minute)}.`),
    table(columns, names),
    note(
      "To quieten a name for good, give it a rule with ",
      ["min_change", "for", "direction"].map((key) => [h("code", key), ", "]),
      "or ",
      h("code", "ignore"),
      ".",
    ),
  ];
}

function muteTable(mutes) {
  const span = (it) =>
    seconds(it.start) > Date.now() / 1000 ? `${moment(seconds(it.start), minute)} to ${until(it)}` : until(it);
  const columns = [
    ["Selector", (it) => [h("code", it.match), it.comment && note(it.comment)], "name"],
    ["Until", span, "right"],
    ["", endMuteButton, "right.tight"],
  ];
  return table(
    columns,
    mutes.toSorted((a, b) => seconds(a.end) - seconds(b.end)),
  );
}
