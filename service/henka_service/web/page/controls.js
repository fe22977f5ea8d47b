// Controls that several views share.

import { h, replace } from "../shared/dom.js";
import { selector, sentence } from "../shared/format.js";
import { go, link, reload } from "./links.js";

let fading;

/** A passing message, which screen readers say too. */
export function say(text) {
  const said = replace(document.getElementById("said"), text);
  clearTimeout(fading);
  fading = setTimeout(() => replace(said), 2500 + 50 * text.length);
}

/** A button that changes something, and then shows the result. `act` returns what to say. */
export function action(spec, text, act, attributes = {}) {
  let isBusy = false;
  async function onclick() {
    if (isBusy) return;
    isBusy = true;
    say(await act().catch((error) => sentence(error.message)));
    isBusy = false;
    reload();
  }
  return h(spec, { ...attributes, onclick }, text);
}

export const field = (title, ...content) => h("label.field", h("span", title), content);

/** A form in a dialog. `submit(values)` returns what to say; if it fails, the dialog stays and shows why. */
export function ask(title, content, verb, submit) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h("button.primary", verb);
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      say(await submit(Object.fromEntries(new FormData(event.target))));
      dialog.close();
      reload();
    } catch (error) {
      replace(problem, sentence(error.message));
      confirm.disabled = false;
    }
  }
  const buttons = h("div.toolbar", h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"), confirm);
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Triples of a text, an address and whether it is the present one. */
export const tabs = (choices) =>
  h(
    "div.tabs",
    choices.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, text)),
  );

export function search(parameters) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(link({ ...parameters, cursor: null, match: event.target.elements.match.value.trim() }));
  };
  const placeholder = 'Filter by part of a name, by host=a, or by a selector such as cpu{host=~"db.*"}';
  const attributes = {
    type: "search",
    name: "match",
    value: parameters.match,
    placeholder,
    "aria-label": "Filter",
    "aria-keyshortcuts": "/",
  };
  return h(
    "form.search",
    { role: "search", onsubmit },
    h("input", { ...attributes, autocomplete: "off", autocapitalize: "off", spellcheck: "false" }),
  );
}

/** What was typed into the search, as a selector. */
export function matching(text) {
  if (!text || /[{}]/.test(text)) return text;
  if (/["~!]/.test(text)) return `{${text}}`;
  if (text.includes("="))
    return selector(
      null,
      Object.fromEntries([...text.matchAll(/([^\s,=]+)\s*=\s*([^\s,]*)/g)].map((pair) => pair.slice(1))),
    );
  return `{__name__=~${JSON.stringify(`(?i).*${text.replace(/[\\.*+?()|[\]^$]/g, "\\$&")}.*`)}}`;
}

export const pager = (parameters, next, onward) =>
  h(
    "div.toolbar.pager",
    parameters.cursor && h("a.button", { href: link({ ...parameters, cursor: null }) }, "Back to the start"),
    next && h("a.button", { href: link({ ...parameters, cursor: next }) }, onward),
  );

/** Text with a button that copies it. A page served over plain HTTP has no clipboard, so there the text is selected. */
export function snippet(text) {
  const shown = h("pre", text);
  async function onclick() {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else getSelection().selectAllChildren(shown);
    say(navigator.clipboard ? "Copied." : "Selected, ready to copy.");
  }
  return h("div.snippet", shown, h("button.small", { onclick }, "Copy"));
}

/** A part of a view that may be slow, and does not hold up the rest. */
export function later(promise) {
  const box = h("div", { "aria-busy": "true" }, h("p.loading", "Loading…"));
  box.filled = promise
    .catch((error) => h("p.problem", sentence(error.message)))
    .then((content) => replace(box, content).removeAttribute("aria-busy"));
  return box;
}
