// "Why didn't it fire?", about the last hour or about a time that the reader gives.

import { h } from "../shared/dom.js";
import { seconds, sentence, words } from "../shared/format.js";
import { badge, card, note, prose } from "../shared/parts.js";
import { get, path } from "./api.js";
import { later } from "./controls.js";
import { go, link } from "./links.js";

export function whyCard(stream, { time }) {
  function onsubmit(event) {
    event.preventDefault();
    const typed = event.target.elements.time.value;
    go(link({ stream: stream.id, time: typed && new Date(typed).toISOString() }), { inPlace: true });
  }
  const input = h("input", {
    type: "datetime-local",
    name: "time",
    value: asTyped(time),
    "aria-label": "The time to ask about",
  });
  return card(
    "Why didn't it fire?",
    later(get(path`v1/streams/${stream.id}/why`, { time }).then(answer)),
    h("form.toolbar.ask", { onsubmit }, input, h("button", "Ask")),
    note(
      time ? "About the hour up to this time." : "About the hour up to its last point, or up to a time that you give.",
    ),
  );
}

function answer({ reason, detail, alert, incident }) {
  const tone = ["notified", "grouped"].includes(reason)
    ? "good"
    : ["refused", "delivery_failed"].includes(reason)
      ? "bad"
      : "";
  const text = sentence(incident ? detail.replace(`incident ${incident}`, "an incident") : detail);
  return h(
    "p",
    badge(words(reason), tone),
    " ",
    prose(text),
    " ",
    alert && h("a", { href: link({ incident, alert }) }, "See the alert"),
  );
}

/** Local time, as the input spells it. */
function asTyped(time) {
  const at = new Date(1000 * (seconds(time) ?? NaN));
  return Number.isNaN(at.getTime()) ? null : new Date(at - 60_000 * at.getTimezoneOffset()).toISOString().slice(0, 16);
}
