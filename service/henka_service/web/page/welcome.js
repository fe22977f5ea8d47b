// What a server with no streams shows.

import { h } from "../shared/dom.js";
import { card, heading, note } from "../shared/parts.js";
import { snippet } from "./controls.js";
import { curl, serverUrl } from "./curl.js";
import { token } from "./api.js";
import { link } from "./links.js";

export function welcome() {
  const authorization = token.get() ? "\n    authorization: {credentials_file: /etc/prometheus/henka-token}" : "";
  const content = h(
    "div.narrow.stack",
    h(
      "div.lead",
      heading("Send a first point"),
      h("p", "henka is running and has no streams yet. This page moves on when one arrives."),
    ),
    card("From a shell", snippet(curl("POST", "/v1/points", { name: "load", labels: { host: "a" }, value: 0.42 }))),
    card(
      "From Prometheus",
      snippet(`remote_write:\n  - url: ${serverUrl("/api/v1/write")}${authorization}`),
      note("OTLP and InfluxDB line protocol work too; see the ", h("a", { href: "docs" }, "API"), "."),
    ),
    card(
      "Or look around first",
      snippet(`henka demo --server ${serverUrl("")}`),
      note("It feeds this server a simulated shop in which things go wrong."),
    ),
    note("Sending already? See ", h("a", { href: link({ view: "ingest" }) }, "what was refused"), "."),
  );
  return { title: "Send a first point", content, refresh: 3000, isWaiting: true };
}
