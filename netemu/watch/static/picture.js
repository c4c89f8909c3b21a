// The picture of the network. All links of one state are one path, so thousands cost little, and
// what the pointer is on is found by geometry. A choice is {agent}, {link} or null.

import { clamp } from "./colours.js";
import { shortened, svg } from "./dom.js";

// Lengths are in pixels.
const RADII = [3.5, 13];
const LEAST_STRUCK_RADIUS = 7; // so that a fault shows in a crowd
const ROOM_FOR_NAMES = 24; // between neighbouring agents
const REACH = 6; // of the pointer
const LANE = 2.5; // each link of a two-way pair keeps to its right
const MOST_ZOOM = 30;
const MOST_PLAIN_LINKS = 6000; // past this, only the struck and the chosen are drawn
const MOST_ARROWS = 300;
const SHORTEST_SEEN = 10; // a struck link that is shorter gets a stroke across it
const LONGEST_NAME = 14;
const FAINT = ["down", "idle"];
const STRUCK = ["silent", "degraded", "cut"];
const LAYERS = [...FAINT, "up", "near", ...STRUCK]; // from the bottom up

export class Picture {
  constructor(element, network, onChoice) {
    Object.assign(this, { element, network, choice: null, hovered: null });
    this.drawsAll = network.senders.length <= MOST_PLAIN_LINKS;
    this.view = { zoom: 1, x: 0, y: 0 };
    this.spacing = usualSpacing(network.positions);
    this.halo = svg("path", { class: "halo" });
    this.hoverHalo = svg("path", { class: "halo hovered" });
    this.tip = svg("title", {});
    this.layers = new Map(LAYERS.map((state) => [state, svg("path", { class: `links ${state}` })]));
    this.discs = network.names.map(agentElement);
    element.append(this.tip, this.hoverHalo, this.halo, ...this.layers.values(), ...this.discs);
    this.listen(onChoice);
    this.place();
    new ResizeObserver(() => this.redraw()).observe(element);
  }

  listen(onChoice) {
    const { element, view } = this;
    let pressed = null;
    let dragged = false;
    const at = (event) => {
      const box = element.getBoundingClientRect();
      return [event.clientX - box.left, event.clientY - box.top];
    };
    element.addEventListener("pointerdown", (event) => ([pressed, dragged] = [at(event), false]));
    element.addEventListener("pointerleave", () => this.hover(null));
    element.addEventListener("pointermove", (event) => {
      const [x, y] = at(event);
      if (!event.buttons || !pressed || view.zoom === 1) return this.hover(this.nearest(x, y));
      dragged ||= Math.hypot(x - pressed[0], y - pressed[1]) > REACH;
      if (!dragged) return;
      view.x += x - pressed[0];
      view.y += y - pressed[1];
      pressed = [x, y];
      this.redraw();
    });
    element.addEventListener("click", (event) => dragged || onChoice(this.nearest(...at(event))));
    element.addEventListener("wheel", (event) => {
      const zoom = clamp(view.zoom * Math.exp(-event.deltaY / 400), 1, MOST_ZOOM);
      if (zoom === view.zoom) return;
      event.preventDefault();
      // The point under the pointer stays there.
      const [x, y] = at(event);
      const [dx, dy] = [x - element.clientWidth / 2, y - element.clientHeight / 2];
      view.x = zoom === 1 ? 0 : dx - ((dx - view.x) * zoom) / view.zoom;
      view.y = zoom === 1 ? 0 : dy - ((dy - view.y) * zoom) / view.zoom;
      view.zoom = zoom;
      this.redraw();
    }, { passive: false });
  }

  redraw() {
    this.place();
    this.draw();
  }

  /** Work out where each agent is on the screen, and how large. */
  place() {
    const { positions, names } = this.network;
    const { clientWidth: width, clientHeight: height } = this.element;
    const extent = (axis) => Math.max(...positions.map((point) => Math.abs(point[axis])), 0.01);
    const fit = (side, margin, axis) => Math.max(side / 2 - margin, 1) / extent(axis);
    const longest = Math.min(Math.max(...names.map((name) => name.length)), LONGEST_NAME);
    const hasRoom = (scale) => this.spacing * scale >= ROOM_FOR_NAMES;
    let scale = Math.min(fit(width, 24 + 6.5 * longest, 0), fit(height, 34, 1));
    if (!hasRoom(scale)) scale = Math.min(fit(width, 12, 0), fit(height, 12, 1));
    scale *= this.view.zoom;
    this.named = hasRoom(scale);
    this.radius = clamp(0.4 * this.spacing * scale, ...RADII);
    this.points = positions.map(([x, y]) => [
      width / 2 + this.view.x + x * scale,
      height / 2 + this.view.y - y * scale,
    ]);
  }

  /** In a zoomed picture, bring this agent to the middle. */
  reveal(agent) {
    if (this.view.zoom === 1) return;
    const [x, y] = this.points[agent];
    this.view.x += this.element.clientWidth / 2 - x;
    this.view.y += this.element.clientHeight / 2 - y;
    this.redraw();
  }

  choose(choice) {
    this.choice = choice;
    this.draw();
  }

  hover(choice) {
    this.hovered = choice;
    this.element.classList.toggle("pointing", choice !== null);
    this.tip.textContent = choice ? this.nameOf(choice) : "";
    this.hoverHalo.setAttribute("d", this.outline(choice));
  }

  nameOf({ agent, link }) {
    return agent === undefined ? this.network.ends(link).join(" → ") : this.network.names[agent];
  }

  /** Show the network's present state, with each error in the colour that `colour` gives it. */
  draw(colour = this.colour) {
    this.colour = colour;
    if (!colour) return;
    this.discs.forEach((disc, agent) => this.drawAgent(disc, agent));
    const links = new Map(LAYERS.map((layer) => [layer, []]));
    for (const link of this.drawnLinks()) {
      const { state } = this.network.links[link];
      links.get(state === "up" && this.isNear(link) ? "near" : state).push(link);
    }
    for (const layer of LAYERS) this.drawLayer(layer, links.get(layer));
    change(this.halo, "d", this.outline(this.choice));
    this.hover(this.hovered);
  }

  /** The more links a layer has, the finer they are drawn. */
  drawLayer(layer, links) {
    const few = links.length <= MOST_ARROWS;
    const arrows = few && !FAINT.includes(layer);
    const shapes = links.map((link) => this.line(link, arrows));
    if (few && STRUCK.includes(layer)) shapes.push(...links.map((link) => this.strokeAcross(link)));
    const weight = clamp((9 * this.view.zoom) / Math.sqrt(links.length), 0.35, 1);
    change(this.layers.get(layer), "d", shapes.join(""));
    change(this.layers.get(layer), "style", `--weight: ${weight}`);
  }

  drawAgent(disc, agent) {
    const { state } = this.network.agents[agent];
    const error = this.network.measured.errors[agent];
    const [circle, sign, label] = disc.children;
    const [x, y] = this.points[agent];
    const radius = this.radiusOf(agent);
    change(disc, "class", `agent ${state}`);
    change(disc, "transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
    change(disc, "style", error === null ? "" : `--fill: ${this.colour(error)}`);
    change(circle, "r", radius.toFixed(1));
    change(sign, "d", signOf(state, radius));
    if (state !== "up" && disc.nextSibling?.matches(".up")) this.element.append(disc); // on top
    // A name stands on the side that faces away from the middle.
    const [across, up] = this.network.positions[agent];
    const angle = Math.atan2(-up, across);
    const anchor = Math.abs(Math.cos(angle)) < 0.25 ? "middle" : across > 0 ? "start" : "end";
    change(label, "display", this.named ? "inline" : "none");
    change(label, "text-anchor", anchor);
    change(label, "x", ((radius + 4) * Math.cos(angle)).toFixed(1));
    change(label, "y", ((radius + 9) * Math.sin(angle)).toFixed(1));
  }

  radiusOf(agent) {
    const up = this.network.agents[agent].state === "up";
    return up ? this.radius : Math.max(this.radius, LEAST_STRUCK_RADIUS);
  }

  isNear(link) {
    const { senders, receivers } = this.network;
    return senders[link] === this.choice?.agent || receivers[link] === this.choice?.agent;
  }

  drawnLinks() {
    const { links } = this.network;
    const all = [...links.keys()];
    if (this.drawsAll) return all;
    return all.filter((link) => STRUCK.includes(links[link].state) || this.isNear(link));
  }

  /** Where a link starts, its direction and its length, from the rim of one disc to the other's. */
  course(link) {
    const [x, y] = this.points[this.network.senders[link]];
    const [toX, toY] = this.points[this.network.receivers[link]];
    const apart = Math.hypot(toX - x, toY - y) || 1;
    const [dx, dy] = [(toX - x) / apart, (toY - y) / apart];
    const lane = this.network.reverse(link) === undefined ? 0 : Math.min(LANE, this.radius / 3);
    const rim = Math.min(this.radius + 1, apart / 2);
    return { x: x + dx * rim - dy * lane, y: y + dy * rim + dx * lane, dx, dy, length: apart - 2 * rim, lane };
  }

  /** A link's path. One of a two-way pair has only the outer half of its arrowhead. */
  line(link, withArrow) {
    const { x, y, dx, dy, length, lane } = this.course(link);
    const point = (along, aside = 0) =>
      `${(x + dx * along - dy * aside).toFixed(1)} ${(y + dy * along + dx * aside).toFixed(1)}`;
    const shaft = `M${point(0)}L${point(length)}`;
    if (!withArrow) return shaft;
    const head = Math.min(7, length / 2);
    const barb = (side) => `M${point(length)}L${point(length - head, (side * head) / 2.2)}`;
    return shaft + barb(1) + (lane ? "" : barb(-1));
  }

  strokeAcross(link) {
    const { x, y, dx, dy, length } = this.course(link);
    if (length >= SHORTEST_SEEN) return "";
    const reach = this.radius + SHORTEST_SEEN;
    const end = (side) => `${x + (dx * length) / 2 - side * dy * reach} ${y + (dy * length) / 2 + side * dx * reach}`;
    return `M${end(1)}L${end(-1)}`;
  }

  outline(choice) {
    if (!choice) return "";
    if (choice.agent === undefined) return this.line(choice.link, false);
    const [x, y] = this.points[choice.agent];
    const r = this.radiusOf(choice.agent) + 2;
    return `M${x - r} ${y}a${r} ${r} 0 0 0 ${2 * r} 0a${r} ${r} 0 0 0 ${-2 * r} 0`;
  }

  /** The agent within reach of this point, or else the link. */
  nearest(x, y) {
    const toAgent = (agent) => Math.hypot(this.points[agent][0] - x, this.points[agent][1] - y);
    const agent = least(this.points.keys(), toAgent, this.radius + REACH / 2);
    if (agent !== undefined) return { agent };
    const toLink = (link) => {
      const from = this.course(link);
      const along = clamp((x - from.x) * from.dx + (y - from.y) * from.dy, 0, from.length);
      return Math.hypot(from.x + from.dx * along - x, from.y + from.dy * along - y);
    };
    const link = least(this.drawnLinks(), toLink, REACH);
    return link === undefined ? null : { link };
  }
}

/** A small picture of a state, for the legend. */
export function swatch(part, state) {
  const box = { viewBox: "-10 -7 20 14" };
  if (part === "link") return svg("svg", box, svg("path", { class: `links ${state}`, d: "M-10 0H10" }));
  const sign = svg("path", { class: "sign", d: signOf(state, 6) });
  return svg("svg", box, svg("g", { class: `agent ${state}` }, svg("circle", { r: 6 }), sign));
}

function agentElement(name) {
  const label = svg("text", {}, shortened(name, LONGEST_NAME));
  const parts = [svg("circle", {}), svg("path", { class: "sign" }), label];
  return svg("g", { role: "img", "aria-label": `agent ${name}` }, ...parts);
}

/** A cross for a crash, and two bars for a pause. */
function signOf(state, radius) {
  const r = 0.36 * radius;
  if (state === "crashed") return `M${-r} ${-r}L${r} ${r}M${-r} ${r}L${r} ${-r}`;
  if (state === "paused") return `M${-0.75 * r} ${-r}V${r}M${0.75 * r} ${-r}V${r}`;
  return "";
}

/** The median distance from an agent to its nearest. */
function usualSpacing(points) {
  const gaps = points.map(([x, y], i) =>
    points.reduce((gap, to, j) => (i === j ? gap : Math.min(gap, Math.hypot(to[0] - x, to[1] - y))), 2),
  );
  return gaps.sort((a, b) => a - b)[gaps.length >> 1];
}

/** The item with the least `cost`, if that is below `bound`. */
function least(items, cost, bound) {
  let best;
  for (const item of items) {
    const value = cost(item);
    if (value < bound) [best, bound] = [item, value];
  }
  return best;
}

/** Setting an attribute repaints its element, even if the value is the same. */
function change(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}
