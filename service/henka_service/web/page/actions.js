// What a person can do about an alert or a stream.

import { h } from "../shared/dom.js";
import { minute, moment, seconds, selector } from "../shared/format.js";
import { note } from "../shared/parts.js";
import { call, path } from "./api.js";
import { action, ask, field } from "./controls.js";

const DURATIONS = [
  ["1h", "1 hour"],
  ["4h", "4 hours"],
  ["12h", "12 hours"],
  ["1d", "1 day"],
  ["7d", "1 week"],
  ["30d", "30 days"],
];

export const until = (mute) => moment(seconds(mute.end), minute);

/** `subject` has a name, and may have labels. */
export function muteButton(subject, incident, spec = "button") {
  const scopes = [
    subject.labels && ["This stream", selector(subject.name, subject.labels)],
    incident?.count > 1 &&
      (incident.name || Object.keys(incident.labels).length > 0) && [
        "All that this incident shares",
        selector(incident.name, incident.labels),
      ],
    ["Every stream of this name", selector(subject.name)],
  ].filter(Boolean);
  function onclick() {
    const match = h("input.code", {
      name: "match",
      value: scopes[0][1],
      required: true,
      autocomplete: "off",
      spellcheck: "false",
    });
    const scope = h(
      "select",
      { onchange: () => (match.value = scopes[scope.selectedIndex][1]) },
      scopes.map(([text]) => h("option", text)),
    );
    const content = [
      note("Matching alerts are still recorded, and notify nobody. One that outlasts the mute notifies then."),
      scopes.length > 1 && field("What", scope),
      field("Selector", match),
      field(
        "For",
        h(
          "select",
          { name: "for" },
          DURATIONS.map(([value, text]) => h("option", { value }, text)),
        ),
      ),
      field(
        "Comment",
        h("input", {
          name: "comment",
          maxlength: 1000,
          placeholder: "Why, for whoever is on call next",
          autocomplete: "off",
        }),
      ),
    ];
    ask(
      "Mute alerts",
      content,
      "Mute",
      async (values) => `Muted until ${until(await call("POST", "v1/mutes", values))}.`,
    );
  }
  return h(`${spec}.changes`, { onclick }, "Mute…");
}

export const endMuteButton = (mute) =>
  action("button.small.changes", "End the mute", () =>
    call("DELETE", path`v1/mutes/${mute.id}`).then(() => "The mute has ended."),
  );

export const mutedBanner = (mute) =>
  h(
    "div.banner.warn.toolbar",
    h(
      "span",
      h("b", `Muted until ${until(mute)}`),
      " by ",
      h("code", mute.match),
      mute.comment && [" · ", h("bdi", mute.comment)],
    ),
    endMuteButton(mute),
  );

export function acceptButton(streamId, alertId) {
  const route = alertId ? path`v1/alerts/${alertId}/accept` : path`v1/streams/${streamId}/accept`;
  const effect = h("p", "The alert resolves, and henka expects the present level from now on.");
  const onclick = () =>
    ask("Accept this as normal?", effect, "Accept", () =>
      call("POST", route).then(() => "Accepted as the new normal."),
    );
  return h("button.changes", { onclick }, "Accept as normal…");
}

export function resetButton(streamId) {
  const effect = h(
    "p",
    "The stream forgets its points and all that it has learned, and warms up again. This cannot be undone.",
  );
  const onclick = () =>
    ask("Reset this stream?", effect, "Reset", () =>
      call("POST", path`v1/streams/${streamId}/reset`).then(() => "The stream starts again."),
    );
  return h("button.changes", { onclick }, "Reset…");
}

/** Pressing the present verdict takes it back. */
export function markButtons(alert) {
  const route = path`v1/alerts/${alert.id}/mark`;
  const button = (verdict, text) => {
    const isPressed = alert.mark === verdict;
    const act = () =>
      isPressed
        ? call("DELETE", route).then(() => "The mark is taken back.")
        : call("PUT", route, { verdict }).then(() => `Marked as ${verdict}.`);
    return action("button", text, act, {
      "aria-pressed": String(isPressed),
      title: "Marked alerts can test your next configuration in a backtest.",
    });
  };
  return h(
    "span.joined.changes",
    { role: "group", "aria-label": "Mark this alert" },
    button("useful", "Useful"),
    button("noise", "Noise"),
  );
}
