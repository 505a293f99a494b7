// Puts the page together. A tab is { title, icon, panel, sources, drawing }, each of the last three a function.

import { call } from "./core/api.js";
import { byId, h, render } from "./core/dom.js";
import { follow, load } from "./core/sources.js";
import { change, onChange, openVenue, state } from "./core/state.js";
import { badge, icon, select } from "./core/widgets.js";
import { maintain } from "./maintain/tab.js";
import { floorOnView } from "./plan/floors.js";
import { followFloor, prompt } from "./plan/picking.js";
import { drawStage } from "./plan/stage.js";
import { setup } from "./setup/tab.js";
import { survey } from "./survey/tab.js";
import { watch } from "./watch/tab.js";

const tabs = () => (state.admin ? { setup, survey, watch, maintain } : { survey, watch });

function sources() {
  const { venue, stamps } = state.data;
  return {
    venue: { route: "", every_s: 2 },
    stamps: { route: "/plan-stamps", every_s: 2 },
    devices: { route: "/devices", every_s: 1 },
    venues: state.admin && { route: "v1/venues", every_s: 30 },
    floors: venue && stamps && { route: "/floors", when: [venue.version, stamps] },
    ...tabs()[state.tab].sources(),
  };
}

function header() {
  const venues = state.data.venues.venues.map((name) => [name, name]);
  const onchange = ({ target }) => openVenue(target.value);
  return [
    h("h1", {}, h("img", { src: "page/icon.svg", alt: "", width: 26, height: 26 }), "radiotread"),
    state.admin ? select(venues, { "aria-label": "Venue", value: state.venue, onchange }) : h("b", {}, state.venue),
  ];
}

function tabButton([name, tab]) {
  const onclick = () => change({ tab: name });
  const waiting = tab.waiting?.();
  return h(
    "button",
    { onclick, "aria-current": name === state.tab && "page" },
    icon(tab.icon),
    tab.title,
    waiting && badge(waiting),
  );
}

let panelOf;
function draw() {
  load(); // what is shown decides what is needed
  followFloor();
  const tab = tabs()[state.tab];
  const picking = Boolean(state.picking);
  const classes = { picking, "no-floor": !floorOnView(), "small-stage": tab.smallStage === true };
  for (const [name, on] of Object.entries(classes)) document.body.classList.toggle(name, on);
  byId("panel").inert = byId("tabs").inert = picking;
  render(byId("header"), header());
  render(byId("connection"), state.trouble);
  render(byId("tabs"), Object.entries(tabs()).map(tabButton));
  render(byId("prompt"), picking && prompt());
  if (panelOf !== tab) byId("panel").scrollTop = 0;
  panelOf = tab;
  render(byId("panel"), state.data.floors && tab.panel());
  drawStage(state.data.floors ? tab.drawing() : {});
}

async function start() {
  state.data.venues = await call("GET", "v1/venues");
  const { venues, admin } = state.data.venues;
  const venue = [state.venue, "default", venues[0]].find((name) => venues.includes(name));
  Object.assign(state, { venue, admin });
  state.data.venue = await call("GET", "");
  const { version, scan_count } = state.data.venue;
  const first = version ? "watch" : admin && !scan_count ? "setup" : "survey";
  document.title = `${venue} · radiotread`;
  follow(sources);
  onChange(draw);
  change({ tab: Object.hasOwn(tabs(), state.tab) ? state.tab : first });
}

function keepStarting() {
  start().catch((error) => {
    render(byId("connection"), error.status ? error.message : "No connection to the server. Trying again…");
    setTimeout(keepStarting, 2000);
  });
}

keepStarting();
