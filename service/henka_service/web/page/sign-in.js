// Shown in place of any view while the API refuses the browser's token. The address stays, so a link survives it.

import { h } from "../shared/dom.js";
import { sentence } from "../shared/format.js";
import { card, heading, note } from "../shared/parts.js";
import { token } from "./api.js";
import { field } from "./controls.js";
import { reload } from "./links.js";

export function signIn(error) {
  const problem =
    token.get() && (error.status === 401 ? "The server does not know that token." : sentence(error.message));
  token.forget();
  function onsubmit(event) {
    event.preventDefault();
    token.set(event.target.elements.token.value.trim());
    reload();
  }
  const input = h("input", {
    type: "password",
    name: "token",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern: "[ -~]+",
  });
  const form = h(
    "form.stack.signin",
    { onsubmit },
    field("Token", input),
    h("p.problem", { role: "alert" }, problem),
    h("button.primary", "Sign in"),
    note("Any of the server's tokens that may read. This browser keeps it until you sign out."),
  );
  return {
    title: "Sign in",
    content: h("div.narrow.stack", heading("Sign in to henka"), card(null, form)),
    refresh: Infinity,
  };
}
