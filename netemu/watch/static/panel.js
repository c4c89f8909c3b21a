// The panel under the picture: what is known of the chosen agent or link, and what can be done to it.

import { ask, byId, fill, html } from "./dom.js";

const MOST_NEIGHBOURS = 60; // each way
const RESTART_AFTER = "1s"; // the crash of an agent that is restarted while it is up
const LINK_STATES = { idle: "idle, since an agent has stopped" };

export class Panel {
  constructor(network, onChoice) {
    Object.assign(this, { network, onChoice, choice: null, counts: [], refusal: null });
    for (const button of byId("controls").querySelectorAll("button")) {
      button.onclick = () => this.act(button.dataset.action);
    }
  }

  choose(choice) {
    Object.assign(this, { choice, counts: [] });
    say("");
    this.update(this.refusal);
  }

  update(refusal) {
    this.refusal = refusal;
    this.draw();
    if (this.choice?.link !== undefined) this.askCounts(this.choice);
  }

  async askCounts(choice) {
    const [sender, receiver] = this.network.ends(choice.link);
    const query = new URLSearchParams({ sender, receiver });
    const answer = await ask(`link?${query}`).catch(() => null); // the page's own poll reports it
    if (!answer || choice !== this.choice) return;
    this.counts = answer.figures.map(([label, figure]) => `${label} ${figure}`);
    this.draw();
  }

  draw() {
    const { agent, link } = this.choice ?? {};
    let shown = { name: "", facts: ["Click an agent or a link. Scroll to zoom."], offers: ["nothing"] };
    if (agent !== undefined) shown = this.ofAgent(agent);
    if (link !== undefined) shown = this.ofLink(link);
    byId("chosen").textContent = shown.name;
    byId("about").textContent = shown.facts.join(" · ");
    fill(byId("neighbours"), agent ?? null, () => (agent === undefined ? [] : this.neighbours(agent)));
    byId("refusal").hidden = !this.refusal;
    byId("refusal").textContent = this.refusal ? `This page only shows: ${this.refusal}.` : "";
    for (const id of ["controls", "answer"]) byId(id).hidden = Boolean(this.refusal);
    for (const control of byId("controls").children) {
      control.hidden = !shown.offers.includes(control.dataset.for);
    }
  }

  ofAgent(agent) {
    const { names, agents, measured } = this.network;
    const { state } = agents[agent];
    const facts = [described(agents[agent]), `${measured.iterations[agent].toLocaleString("en")} iterations`];
    const error = measured.errors[agent];
    if (error !== null) facts.push(`${measured.measure} ${error.toExponential(1)}`);
    const offers = { crashed: ["agent"], paused: ["agent-paused"] }[state] ?? ["agent", "agent-up", "target"];
    return { name: `Agent ${names[agent]}`, facts, offers };
  }

  ofLink(link) {
    const offers = ["link", "target"];
    if (this.network.links[link].causes.length) offers.push("link-struck");
    if (this.network.reverse(link) !== undefined) offers.push("two-way");
    const facts = [described(this.network.links[link]), ...this.counts];
    return { name: `Link ${this.network.ends(link).join(" → ")}`, facts, offers };
  }

  /** A button for each of the agent's links, since one link of thousands is hard to click. */
  neighbours(agent) {
    const { names, senders, receivers, linksOf } = this.network;
    const list = (label, own, other) => {
      const links = linksOf[agent].filter((link) => own[link] === agent);
      const button = (link) => {
        const title = `Link ${this.network.ends(link).join(" → ")}`;
        return html("button", { title, onclick: () => this.onChoice({ link }) }, names[other[link]]);
      };
      const rest = links.length > MOST_NEIGHBOURS ? ` and ${links.length - MOST_NEIGHBOURS} more` : "";
      return [label, ...links.slice(0, MOST_NEIGHBOURS).map(button), rest];
    };
    return [...list("Links from ", receivers, senders), ...list("  to ", senders, receivers)];
  }

  /** The request that a button stands for. One with no `kind` heals. */
  request(action) {
    const duration = byId("duration").value || null;
    const target = this.target();
    if (action === "degrade") {
      const given = ["loss", "latency"].map((key) => [key, byId(key).value.trim()]);
      const settings = Object.fromEntries(given.filter(([, value]) => value));
      return { ...target, kind: action, duration, settings };
    }
    if (["crash", "pause", "cut"].includes(action)) return { ...target, kind: action, duration };
    if (action === "restart" && this.network.agents[this.choice.agent].state !== "crashed") {
      return { ...target, kind: "crash", duration: RESTART_AFTER };
    }
    return target;
  }

  target() {
    const { network, choice } = this;
    if (!choice) return {};
    if (choice.agent !== undefined) return { nodes: [network.names[choice.agent]] };
    const reverse = byId("both").checked ? network.reverse(choice.link) : undefined;
    const links = reverse === undefined ? [choice.link] : [choice.link, reverse];
    return { links: links.map((link) => network.ends(link)) };
  }

  async act(action) {
    const body = JSON.stringify(this.request(action));
    byId("controls").disabled = true;
    say("Sending…");
    try {
      const headers = { "Content-Type": "application/json" };
      say((await ask("act", { method: "POST", headers, body })).done);
    } catch (error) {
      say(error.message, "refused");
    }
    byId("controls").disabled = false;
  }
}

function described({ state, causes }) {
  const words = LINK_STATES[state] ?? state;
  // A cause begins with its fault's kind, which a state such as "degraded" says already.
  const news = (cause) => cause.replace(/^\S+ ?/, (kind) => (state.startsWith(kind.trim()) ? "" : kind));
  const telling = [...new Set(causes)].map(news).filter(Boolean);
  return telling.length ? `${words} (${telling.join("; ")})` : words;
}

function say(text, tone = "") {
  Object.assign(byId("answer"), { textContent: text, className: `note ${tone}` });
}
