// What surrounds every report, and the data that its file holds.

import { h } from "../shared/dom.js";
import { ZONE, date, minute, seconds } from "../shared/format.js";
import { logo } from "../shared/parts.js";

export const embedded = (id) => JSON.parse(document.getElementById(id).textContent);

export const report = embedded("data");

/** The element for the report's content. */
export function frame(command) {
  const main = h("main");
  const written = seconds(report.written);
  document.body.append(
    h("header.top", h("div", h("span.brand", logo(), "henka"), h("span.note", `${command} report`))),
    main,
    h("footer", `Written on ${date(written)} at ${minute(written)}. Times are in ${ZONE}.`),
  );
  return main;
}
