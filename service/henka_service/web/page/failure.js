// What stands in for a view that cannot be shown.

import { h } from "../shared/dom.js";
import { sentence } from "../shared/format.js";
import { card, empty, heading, prose } from "../shared/parts.js";
import { token } from "./api.js";
import { search } from "./controls.js";
import { reload } from "./links.js";
import { signIn } from "./sign-in.js";

export function failure(error, parameters) {
  const { status } = error;
  const words = prose(sentence(error.message));
  if (status == null) reportError(error);
  if (status === 401 || (status === 403 && token.get())) return signIn(error);
  if (status === 400 && parameters.match)
    return failed("That filter cannot be read", [search(parameters), card(null, empty(words))]);
  if (status === 404) {
    const advice = empty(
      "This link leads nowhere.",
      "What it named may have been deleted, or be older than the server keeps.",
    );
    return failed("Not found", withRemedy(advice, h("a.button", { href: "./" }, "See the incidents")));
  }
  const retry = withRemedy(empty(words), h("button", { onclick: reload }, "Try again"));
  return failed("This view cannot be shown", retry, status === 0 || status >= 500 ? 5000 : Infinity);
}

const withRemedy = (cause, remedy) => card(null, cause, h("div.toolbar.pager", remedy));

const failed = (title, content, refresh = Infinity) => ({ title, content: [heading(title), content], refresh });
