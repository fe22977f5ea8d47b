// Chooses the view from the address, draws it, and keeps it fresh.

import { h, replace } from "../shared/dom.js";
import { ZONE, second, sentence } from "../shared/format.js";
import { logo } from "../shared/parts.js";
import { alertView, incidentView } from "./alert.js";
import { get, token } from "./api.js";
import { failure } from "./failure.js";
import { incidentsView } from "./incidents.js";
import { ingestView } from "./ingest.js";
import { go, reload } from "./links.js";
import { noiseView } from "./noise.js";
import { referenceView } from "./reference.js";
import { streamView } from "./stream.js";
import { streamsView } from "./streams.js";

const REFRESH = 15_000;
const FOCUSABLE = "a, button, input, select, [tabindex]";
const [main, trouble, updated, paused, signOut] = ["main", "trouble", "updated", "paused", "sign-out"].map((id) =>
  document.getElementById(id),
);
let turn = 0;
let timer;
let shown = {};

/**
 * The section of the navigation, and a function from the address's parameters to `{title, content, refresh, isWaiting}`.
 * `refresh` is in milliseconds. A view that `isWaiting` is left as it is until another takes its place.
 */
function choose({ view, incident, alert, stream }) {
  if (location.pathname.endsWith("/docs")) return ["docs", referenceView];
  if (incident || alert) return ["incidents", incident ? incidentView : alertView];
  if (stream) return ["streams", streamView];
  const lists = new Map([
    ["streams", streamsView],
    ["noise", noiseView],
    ["ingest", ingestView],
  ]);
  return lists.has(view) ? [view, lists.get(view)] : ["incidents", incidentsView];
}

/** `cause` is "navigate", "reload" or "timer". Only the first shows a new view; the others keep the reader's place. */
async function draw(cause) {
  const own = ++turn;
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const [section, view] = choose(parameters);
  clearTimeout(timer);
  if (cause === "navigate") main.setAttribute("aria-busy", "true");
  const { problem, ...built } = await build(view, parameters, cause).catch((error) => ({ problem: error }));
  if (own !== turn) return;
  const result = problem ? failure(problem, parameters) : built;
  const isStale = cause !== "navigate" && shown.at && (problem?.status === 0 || problem?.status >= 500);
  const isUnwelcome = cause === "timer" && (shown.isWaiting ? result.isWaiting : isInUse());
  replace(trouble, isStale && `${sentence(problem.message)} This is how things stood at ${second(shown.at)}.`);
  if (!isStale && !isUnwelcome) show({ ...result, at: problem ? null : Date.now() / 1000 }, section, cause);
  if (result.refresh !== Infinity) timer = setTimeout(tick, result.refresh ?? REFRESH);
}

/** A view that replaces itself waits for its slow parts, so that they do not blink. */
async function build(view, parameters, cause) {
  const [built, access] = await Promise.all([view(parameters), token.get() && get("v1/access")]);
  if (cause !== "navigate") await Promise.all(slowParts(built.content));
  return { ...built, isReadOnly: Boolean(access) && !access.scopes.includes("admin") };
}

function show(result, section, cause) {
  const { title, content, refresh, at, isReadOnly = false } = (shown = result);
  const focused = [...main.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  document.title = `${title} · henka`;
  replace(main, content).setAttribute("aria-busy", "false");
  replace(updated, at && refresh !== Infinity && `Updated at ${second(at)}. Times are in ${ZONE}.`);
  document.body.classList.toggle("read-only", isReadOnly);
  signOut.hidden = !token.get();
  paused.hidden = true;
  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.dataset.section === section ? "page" : null;
  if (cause === "navigate") scrollTo(0, history.state?.scrolled ?? 0);
  const first =
    main.querySelector("[autofocus]") ?? (cause === "navigate" && turn > 1 ? main.querySelector("h1") : null);
  (first ?? main.querySelectorAll(FOCUSABLE)[focused])?.focus({ preventScroll: true });
}

function tick() {
  paused.hidden = shown.isWaiting || !isInUse();
  if (document.hidden || !paused.hidden) timer = setTimeout(tick, 1000);
  else draw("timer");
}

/** Whether drawing again would take something from the reader's hands. */
const isInUse = () =>
  document.querySelector(
    "dialog, main :is(input:focus, select:focus, .lanes:focus-visible, .lanes:hover, [data-touched])",
  ) || !getSelection().isCollapsed;

const slowParts = (content) => [...h("div", content).querySelectorAll("[aria-busy]")].map((part) => part.filled);

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (
    !anchor?.getAttribute("href").startsWith("./") ||
    event.button ||
    event.ctrlKey ||
    event.metaKey ||
    event.shiftKey ||
    event.altKey
  )
    return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("keydown", (event) => {
  const input = main.querySelector("input[type=search]");
  if (event.key !== "/" || !input || event.target.matches("input")) return;
  event.preventDefault();
  input.select();
});
paused.addEventListener("click", reload);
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
