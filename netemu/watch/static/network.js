// The graph and the state of its parts. Agents and links go by their numbers.

// Where several conditions name one agent or link, the last of these shows.
const AGENT_STATES = ["up", "slow", "unheard", "missing", "paused", "crashed"];
const LINK_STATES = ["up", "degraded", "silent", "down", "idle", "cut"];
const STOPPED = new Set(["missing", "paused", "crashed"]);

export class Network {
  constructor({ names, senders, receivers, positions }) {
    Object.assign(this, { names, senders, receivers, positions });
    this.numbers = new Map(senders.map((from, link) => [this.key(from, receivers[link]), link]));
    this.linksOf = names.map(() => []);
    senders.forEach((sender, link) => {
      this.linksOf[sender].push(link);
      this.linksOf[receivers[link]].push(link);
    });
  }

  key(sender, receiver) {
    return sender * this.names.length + receiver;
  }

  /** The link that runs the other way, if there is one. */
  reverse(link) {
    return this.numbers.get(this.key(this.receivers[link], this.senders[link]));
  }

  /** The names of its sender and its receiver. */
  ends(link) {
    return [this.names[this.senders[link]], this.names[this.receivers[link]]];
  }

  /** Take the server's state. Each of `agents` and `links` then has a state and its causes. */
  update({ conditions, agents }) {
    this.measured = agents;
    this.agents = this.names.map(() => ({ state: "up", causes: [] }));
    this.links = this.senders.map(() => ({ state: "up", causes: [] }));
    for (const { state, cause, agents, links } of conditions) {
      for (const agent of agents) {
        worsen(this.agents[agent], AGENT_STATES, state, cause);
        if (!STOPPED.has(state)) continue;
        for (const link of this.linksOf[agent]) worsen(this.links[link], LINK_STATES, "idle");
      }
      for (const ends of links) {
        worsen(this.links[this.numbers.get(this.key(...ends))], LINK_STATES, state, cause);
      }
    }
  }
}

function worsen(part, order, state, cause) {
  if (order.indexOf(state) > order.indexOf(part.state)) part.state = state;
  if (cause) part.causes.push(cause);
}
