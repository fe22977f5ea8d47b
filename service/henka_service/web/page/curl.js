// Commands to copy. They name the token's variable, never the token.

import { token } from "./api.js";

export const serverUrl = (route) => new URL(".", location).href.replace(/\/$/, "") + route;

const quoted = (text) => (/^[\w:/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function curl(method, route, body) {
  const lines = [
    `curl ${method === (body ? "POST" : "GET") ? "" : `-X ${method} `}${quoted(serverUrl(route))}`,
    token.get() && '-H "Authorization: Bearer $HENKA_TOKEN"',
    body && "-H 'Content-Type: application/json'",
    body && `-d ${quoted(JSON.stringify(body))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
