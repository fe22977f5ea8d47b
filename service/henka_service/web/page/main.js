// Chooses the view from the address, draws it, and keeps it fresh.

import { h, replace } from "../shared/dom.js";
import { ZONE, second, sentence } from "../shared/format.js";
import { card, empty, heading, logo } from "../shared/parts.js";
import { alertView, incidentView } from "./alert.js";
import { get, token } from "./api.js";
import { search } from "./controls.js";
import { incidentsView } from "./incidents.js";
import { ingestView } from "./ingest.js";
import { go, reload } from "./links.js";
import { noiseView } from "./noise.js";
import { referenceView } from "./reference.js";
import { signIn } from "./sign-in.js";
import { streamView } from "./stream.js";
import { streamsView } from "./streams.js";

const REFRESH = 15_000;
const FOCUSABLE = "a, button, input, select, [tabindex]";
const [main, trouble, updated, signOut] = ["main", "trouble", "updated", "sign-out"].map((id) => document.getElementById(id));
let turn = 0, timer, drawnAt;

/** The section of the navigation, and a function from the address's parameters to `{title, content, refresh}`. */
function choose({ view, incident, alert, stream }) {
  if (location.pathname.endsWith("/docs")) return ["docs", referenceView];
  if (incident || alert) return ["incidents", incident ? incidentView : alertView];
  if (stream) return ["streams", streamView];
  const lists = new Map([["streams", streamsView], ["noise", noiseView], ["ingest", ingestView]]);
  return lists.has(view) ? [view, lists.get(view)] : ["incidents", incidentsView];
}

/** `cause` is "navigate", "reload" or "timer". Only the first shows a new view; the others keep the reader's place. */
async function draw(cause) {
  const own = ++turn, parameters = Object.fromEntries(new URLSearchParams(location.search));
  const [section, view] = choose(parameters);
  clearTimeout(timer);
  if (cause === "navigate") main.setAttribute("aria-busy", "true");
  let result, problem;
  try {
    const [drawn, access] = await Promise.all([view(parameters), token.get() && get("v1/access")]);
    result = { ...drawn, isReadOnly: access && !access.scopes.includes("admin") };
    if (cause !== "navigate") await Promise.all(slowParts(result.content));
  } catch (error) {
    if (error.status == null) reportError(error);
    [result, problem] = [failure(error, parameters), error];
  }
  if (own !== turn) return;
  const isStale = cause !== "navigate" && drawnAt && (problem?.status === 0 || problem?.status >= 500);
  replace(trouble, isStale && `${sentence(problem.message)} This is how things stood at ${second(drawnAt)}.`);
  if (!isStale && !(cause === "timer" && isInUse())) {
    drawnAt = problem ? null : Date.now() / 1000;
    show(result, section, cause);
  }
  if (result.refresh !== Infinity) timer = setTimeout(tick, result.refresh ?? REFRESH);
}

function show({ title, content, refresh, isReadOnly }, section, cause) {
  const focused = [...main.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  document.title = `${title} · henka`;
  replace(main, content).setAttribute("aria-busy", "false");
  replace(updated, drawnAt && refresh !== Infinity && `Updated at ${second(drawnAt)}. Times are in ${ZONE}.`);
  document.body.classList.toggle("read-only", Boolean(isReadOnly));
  signOut.hidden = !token.get();
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.section === section ? "page" : null;
  if (cause === "navigate") scrollTo(0, history.state?.scrolled ?? 0);
  const first = main.querySelector("[autofocus]") ?? (cause === "navigate" && turn > 1 ? main.querySelector("h1") : null);
  (first ?? main.querySelectorAll(FOCUSABLE)[focused])?.focus({ preventScroll: true });
}

function tick() {
  if (document.hidden || isInUse()) timer = setTimeout(tick, 1000);
  else draw("timer");
}

/** Whether drawing again would take something from the reader's hands. */
const isInUse = () =>
  document.querySelector("dialog, main :is(input:focus, select:focus, .lanes:focus-visible, .lanes:hover, [data-touched])") || !getSelection().isCollapsed;

const slowParts = (content) => [...h("div", content).querySelectorAll("[aria-busy]")].map((part) => part.filled);

function failure(error, parameters) {
  if (error.status === 401 || (error.status === 403 && token.get())) return signIn(error);
  const isFilter = error.status === 400 && parameters.match;
  const title = isFilter ? "That filter cannot be read" : error.status === 404 ? "Not found" : "This view cannot be shown";
  const remedy = error.status === 404 ? h("a.button", { href: "./" }, "See the incidents") : h("button", { onclick: reload }, "Try again");
  const cause = error.status === 404 ? "It may have been deleted, or be older than the server keeps." : null;
  const content = [heading(title), isFilter && search(parameters), card(null, empty(sentence(error.message), cause), !isFilter && h("div.toolbar.pager", remedy))];
  return { title, content, refresh: error.status >= 400 && error.status < 500 ? Infinity : 5000 };
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor?.getAttribute("href").startsWith("./") || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("keydown", (event) => {
  const input = main.querySelector("input[type=search]");
  if (event.key !== "/" || !input || event.target.matches("input")) return;
  event.preventDefault();
  input.select();
});
signOut.addEventListener("click", () => {
  token.forget();
  draw("navigate");
});
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});
addEventListener("popstate", () => draw("navigate"));
addEventListener("henka:navigate", () => draw("navigate"));
addEventListener("henka:reload", () => draw("reload"));
document.querySelector(".brand").prepend(logo());
draw("navigate");
