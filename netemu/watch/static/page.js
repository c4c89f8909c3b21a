// The page asks for the run's state, shows it, and asks again. The server never sends unasked.

import { errorScale, GRADIENT } from "./colours.js";
import { Curves } from "./curves.js";
import { ask, byId, fill, html, Refusal, shortened } from "./dom.js";
import { Network } from "./network.js";
import { Panel } from "./panel.js";
import { Picture, swatch } from "./picture.js";

const ASK_EVERY = 700; // milliseconds
const RETRY_EVERY = 3000;
const LONGEST_CELL = 120; // characters

const curves = new Curves();
let parts; // the network, its picture and its panel; null if it is too large to draw

function build(graph) {
  if (!graph) {
    for (const id of ["find", "legend", "panel"]) byId(id).hidden = true;
    byId("graph").remove();
    byId("no-graph").hidden = false;
    return null;
  }
  const network = new Network(graph);
  const choose = (choice) => {
    picture.choose(choice);
    panel.choose(choice);
  };
  const picture = new Picture(byId("graph"), network, choose);
  const panel = new Panel(network, choose);
  byId("thinned").hidden = picture.drawsAll;
  byId("names").append(...network.names.map((value) => html("option", { value })));
  byId("find").oninput = ({ target }) => {
    const agent = network.names.indexOf(target.value);
    if (agent < 0) return;
    picture.reveal(agent);
    choose({ agent });
  };
  document.onkeydown = ({ key }) => {
    if (key === "Escape") choose(null);
  };
  return { network, picture, panel };
}

function showHeader({ title, setting, headline, outcome, progress, figures }) {
  document.title = `${title} · netemu`;
  for (const [id, text] of Object.entries({ title, setting, headline, outcome })) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
  byId("outcome").className = `badge ${outcome}`;
  byId("progress").value = progress;
  const tile = ([label, figure]) => html("div", {}, html("dt", {}, label), html("dd", {}, figure));
  fill(byId("figures"), figures, () => figures.map(tile));
}

function showNetwork(state) {
  const { network, picture, panel } = parts;
  network.update(state);
  const scale = errorScale(curves.column(state.agents.follows).concat(state.agents.errors));
  picture.draw(scale.colour);
  panel.update(state.refusal);
  byId("scale").hidden = false;
  byId("measure").textContent = state.agents.measure;
  byId("ramp").style.background = GRADIENT;
  for (const end of ["far", "near"]) byId(end).textContent = `1e${scale[end]}`;
  const counts = [...tally("agent", network.agents), ...tally("link", network.links)];
  const entry = ([part, state, count]) => html("span", {}, swatch(part, state), `${count} ${state}`);
  fill(byId("states"), counts, () => counts.map(entry));
}

/** How many are in each state that is worth a line in the legend. */
function tally(part, all) {
  const counts = new Map();
  for (const { state } of all) counts.set(state, (counts.get(state) ?? 0) + 1);
  for (const plain of ["up", "idle"]) counts.delete(plain);
  return [...counts].map(([state, count]) => [part, state, count]);
}

function showEvents({ events, has_earlier_events: earlier }) {
  const row = ({ time, event, agents, detail }) => {
    const who = event === "epoch" ? "" : shortened(agents, LONGEST_CELL);
    const about = [who, detail].filter(Boolean).join(": ");
    const cells = [`${time.toFixed(3)} s`, event, about].map((text) => html("td", {}, text));
    return html("tr", { className: event === "epoch" ? "epoch" : "" }, ...cells);
  };
  fill(byId("events"), events, () => events.map(row).reverse());
  byId("earlier").textContent = earlier ? "Earlier ones are in events.csv." : "";
}

/** Show the run as it stands, and return whether it may still change. */
async function refresh() {
  const state = await ask(`state?edition=${curves.edition}&rows=${curves.rows}`);
  if (state.planning) return true;
  if (parts === undefined) parts = build((await ask("graph")).graph);
  showHeader(state);
  showEvents(state);
  curves.update(state);
  if (parts) showNetwork(state);
  return state.running;
}

async function follow() {
  let trouble = "";
  let goesOn = true;
  try {
    goesOn = await refresh();
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    trouble = error.message;
  }
  Object.assign(byId("trouble"), { textContent: trouble, hidden: !trouble });
  if (goesOn) setTimeout(follow, trouble ? RETRY_EVERY : ASK_EVERY);
}

follow();
