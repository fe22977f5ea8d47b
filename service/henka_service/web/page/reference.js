// The API's reference, drawn from its OpenAPI document.

import { h, replace } from "../shared/dom.js";
import { card, heading, note, prose, table } from "../shared/parts.js";
import { get } from "./api.js";
import { snippet } from "./controls.js";
import { curl } from "./curl.js";

const JSON_TYPE = "application/json";

export async function referenceView() {
  const { info, paths, components } = await get("openapi.json");
  const routes = Object.entries(paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, it]) => ({ ...it, route, method: method.toUpperCase() })),
  );
  const section = (tag) =>
    card(
      tag[0].toUpperCase() + tag.slice(1),
      routes.filter((it) => tagOf(it) === tag).map((it) => operation(it, components.schemas)),
    );
  const content = [
    h(
      "div.lead",
      heading("API", note(`Version ${info.version} · `, h("a", { href: "openapi.json" }, "openapi.json"))),
      h("p", info.summary),
    ),
    [...new Set(routes.map(tagOf))].map(section),
  ];
  return { title: "API", content, refresh: Infinity };
}

const tagOf = (route) => route.tags?.[0] ?? "other";

function operation({ route, method, summary, description, parameters = [], requestBody, responses }, schemas) {
  const bodies = Object.entries(requestBody?.content ?? {});
  const json = requestBody?.content[JSON_TYPE];
  const needed = parameters
    .filter((it) => it.in === "query" && it.required)
    .map((it) => `${it.name}=${encodeURIComponent(it.schema.examples?.[0] ?? "")}`);
  const address =
    route.replace(/\{(\w+)\}/g, (_, name) => name.toUpperCase()) + (needed.length ? `?${needed.join("&")}` : "");
  const examples = requestBody ? Object.values(json?.examples ?? {}).map((it) => it.value) : [null];
  const columns = [
    ["Parameter", (it) => h("code", it.name), "tight"],
    [
      "Takes",
      (it) => [
        typeOf(it.schema, schemas),
        it.required ? ", required" : it.schema.default != null && `; ${it.schema.default} by default`,
      ],
    ],
    ["", (it) => prose(it.description)],
  ];
  const [successes, errors] = [true, false].map((wanted) =>
    Object.entries(responses).filter(([status]) => status < 300 === wanted),
  );
  return h(
    "details.route",
    h(
      "summary",
      h("code.method", method),
      h("code", route),
      h("span.note.wide", prose(description?.split(/(?<=\.)\s/)[0] ?? summary)),
    ),
    h(
      "div.stack",
      h("p", prose(description)),
      parameters.length > 0 && table(columns, parameters),
      bodies.length > 0 && [
        h("h3", `Body: ${bodies.map(([type]) => type).join(" or ")}`),
        json && fields(json.schema, schemas),
      ],
      examples.map((body) => snippet(curl(method, address, body))),
      successes.map(([status, { content }]) => [
        h("h3", `Answer: ${status}`),
        fields(content?.[JSON_TYPE]?.schema ?? {}, schemas),
      ]),
      errors.length > 0 && note(`Errors: ${errors.map(([status]) => status).join(", ")}.`),
    ),
  );
}

const resolved = (schema, schemas) => (schema.$ref ? schemas[schema.$ref.split("/").at(-1)] : schema);

function typeOf(given, schemas) {
  const schema = resolved(given, schemas);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map((it) => typeOf(it, schemas)).join(" or ");
  if (schema.enum) return schema.enum.map((it) => JSON.stringify(it)).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items, schemas)}`;
  if (schema.properties) return schema.title ?? "object";
  if (schema.additionalProperties?.constructor === Object)
    return `map of ${typeOf(schema.additionalProperties, schemas)}`;
  return schema.maximum == null
    ? (schema.type ?? "anything")
    : `${schema.type} from ${schema.minimum} to ${schema.maximum}`;
}

/** The object that a schema holds, in a list or as a choice, if any. */
function objectIn(given, schemas) {
  const schema = resolved(given, schemas);
  const inner = schema.anyOf ?? schema.oneOf ?? (schema.items ? [schema.items] : []);
  return schema.properties ? schema : inner.map((it) => objectIn(it, schemas)).find(Boolean);
}

/** An object's fields. Those of an object within are drawn when it is opened. */
function fields(schema, schemas) {
  const object = objectIn(schema, schemas);
  const item = ([name, own]) => {
    const text = [h("code", name), " ", h("small", typeOf(own, schemas))];
    const inner = h("div");
    return h(
      "li",
      objectIn(own, schemas)
        ? h("details", { ontoggle: () => replace(inner, fields(own, schemas)) }, h("summary", text), inner)
        : text,
    );
  };
  return (
    object &&
    h(
      "ul.schema",
      object.description && h("li.note", prose(object.description)),
      Object.entries(object.properties).map(item),
    )
  );
}
