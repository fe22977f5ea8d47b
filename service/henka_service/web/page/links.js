// Every view has an address that holds all its state, so any of them can be shared.

import { selector } from "../shared/format.js";
import { query } from "./api.js";

export const link = (parameters) => `./${query(parameters)}`;
export const alertLink = (alert) => link({ alert: alert.id });
export const labelLink = (label, value) => link({ view: "streams", match: selector(null, { [label]: value }) });

/** The reader comes back to the same place. With `inPlace`, the new view opens at that place too. */
export function go(address, { inPlace } = {}) {
  history.replaceState({ scrolled: scrollY }, "");
  history.pushState(inPlace ? history.state : null, "", address);
  dispatchEvent(new Event("henka:navigate"));
}

/** Draw the present view again, from fresh data. */
export const reload = () => dispatchEvent(new Event("henka:reload"));
