// The pieces that every view and report is laid out with.

import { h, svg } from "./dom.js";
import { fixed, moment, seconds } from "./format.js";

const UTC_TIME = /(?<=\b(?:at|after|until) )\d{4}-\d\d-\d\dT[\d:.]{8,12}Z/g;

export const logo = () =>
  svg(
    "svg.logo",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("rect", { width: 24, height: 24, rx: 6 }),
    svg("path", { d: "M4.5 16h6l3-8h6" }),
  );

export const heading = (title, ...aside) => h("header.heading", h("h1", { tabindex: -1 }, title), aside);

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const note = (...content) => h("p.note", content);

/** The server's sentences mark code with backticks, and give times in UTC. */
export const prose = (text = "") =>
  text
    .split(/`([^`]+)`/)
    .map((part, at) => (at % 2 ? h("code", part) : part.replace(UTC_TIME, (time) => moment(seconds(time) || 0))));

export const empty = (title, ...advice) => h("div.empty", h("p.strong", title), advice.length > 0 && note(advice));

/** `tone` is bad, warn, good or nothing. */
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

/** Pairs of a term and its value. A pair that is null or false is left out. */
export const facts = (pairs, layout = "") =>
  h(
    `dl.facts.${layout}`,
    pairs.filter(Boolean).map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );

/** `linkTo(label, value)` makes each a link. */
export function labels(pairs, linkTo) {
  const chip = ([label, value]) =>
    h(linkTo ? "a.label" : "span.label", { href: linkTo?.(label, value) }, h("bdi.key", label, "="), h("bdi", value));
  return h("span.labels", Object.entries(pairs).map(chip));
}

export const score = (value) =>
  h(
    `span.score.${value >= 1 ? "over" : ""}`,
    { title: "Score: 1 is the alert line" },
    fixed(value, value >= 10 ? 0 : value >= 1 ? 1 : 2),
  );

export const bar = (share, tone = "") =>
  h(
    `span.bar.${tone}`,
    { "aria-hidden": "true" },
    h("span", { style: { width: `${100 * Math.min(Math.max(share, 0), 1)}%` } }),
  );

/** A column is `[title, cell(row, index), classes]`. Of the classes, `right` aligns, and `wide` hides it on a phone. */
export function table(columns, rows) {
  const head = columns.map(([title, , classes = ""]) => h(`th.${classes}`, { scope: "col" }, title));
  const line = (row, at) =>
    h(
      "tr",
      columns.map(([, cell, classes = ""]) => h(`td.${classes}`, cell(row, at))),
    );
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))));
}

/** Pairs of a swatch's class and its meaning. */
export const legend = (entries) =>
  h(
    "ul.legend",
    entries.filter(Boolean).map(([swatch, text]) => h("li", h(`span.swatch.${swatch}`), text)),
  );

/** The first `shown` items, drawn by `draw(items)`, and a button for more. */
export function shortened(items, shown, draw, text = "Show more", isTouched = false) {
  const more = () => {
    const longer = shortened(items, 4 * shown, draw, text, true);
    whole.replaceWith(longer);
    longer.querySelector(".more")?.focus({ preventScroll: true });
  };
  const button =
    items.length > shown &&
    h("button.more", { onclick: more }, `${text} (${(items.length - shown).toLocaleString("en")} left)`);
  const whole = h("div", { "data-touched": isTouched }, draw(items.slice(0, shown)), button);
  return whole;
}
