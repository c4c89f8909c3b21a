// The two plots. Plotly reads text as markup, so it is given no name from a run's files.

import { byId, fill, html } from "./dom.js";

const ERRORS = [
  { column: "distance", name: "furthest from the optimum", color: "#2b6cb0" },
  { column: "consensus_error", name: "consensus error", color: "#2f9e77" },
  { column: "grad_norm", name: "norm of the gradient", color: "#9a7bd1" },
];
const COUNTS = ["iteration", "time", "exchanges", "gradients", "bytes"];
const MOST_MARKS = 30; // of the latest events
const LABEL_WIDTH = 0.025; // as a share of the axis
const CONFIG = { displayModeBar: false, showTips: false };

export class Curves {
  constructor() {
    this.edition = 0;
    this.columns = new Map();
    for (const id of ["against", "other-measure"]) byId(id).onchange = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(byId("errors"));
  }

  get rows() {
    return this.column("time").length;
  }

  column(name) {
    return this.columns.get(name) ?? [];
  }

  update({ curve, measures, events }) {
    const marks = events.filter(({ event }) => event !== "epoch").slice(-MOST_MARKS);
    const before = JSON.stringify([this.edition, this.rows, this.marks]);
    const joined = ([name, added]) => [name, this.column(name).slice(0, curve.first).concat(added)];
    this.columns = new Map(Object.entries(curve.columns).map(joined));
    Object.assign(this, { edition: curve.edition, measures: new Map(Object.entries(measures)), marks });
    if (before === JSON.stringify([this.edition, this.rows, marks])) return;
    this.offerMeasures();
    this.draw();
  }

  isMeasured(name) {
    return this.column(name).some((value) => value !== null);
  }

  offerMeasures() {
    const menu = byId("other-measure");
    const chosen = menu.value;
    const names = [...this.columns.keys()].filter((name) => !COUNTS.includes(name) && this.isMeasured(name));
    const option = (name) => html("option", { value: name }, this.measures.get(name)?.label ?? name);
    fill(menu, names, () => names.map(option));
    if (names.includes(chosen)) menu.value = chosen;
  }

  draw() {
    if (!this.rows) return;
    const errors = ERRORS.filter(({ column }) => this.isMeasured(column));
    this.plot("errors", errors, { logarithmic: true, main: true });
    const column = byId("other-measure").value;
    const logarithmic = this.measures.get(column)?.error;
    this.plot("other", [{ column, name: "", color: "#1f2933" }], { logarithmic, main: false });
  }

  plot(id, lines, { logarithmic, main }) {
    const element = byId(id);
    const against = byId("against").value;
    const traces = lines.map(({ column, name, color }) => ({
      name,
      x: this.column(against),
      y: this.column(column).map((value) => (logarithmic && value <= 0 ? null : value)),
      mode: "lines",
      line: { color, width: 1.8 },
      hovertemplate: "%{y:.4g}",
    }));
    const marks = this.marks.map(({ time, event }) => ({ x: this.placeOf(time, against), event }));
    const axis = { gridcolor: "#edf0f4", zeroline: false };
    const layout = {
      width: element.clientWidth,
      height: element.clientHeight,
      margin: { l: 52, r: 8, t: 6, b: 22 },
      font: { family: "system-ui, sans-serif", size: 11, color: "#5b6673" },
      xaxis: { ...axis, rangemode: "tozero" },
      yaxis: { ...axis, type: logarithmic ? "log" : "linear", exponentformat: "power", minorloglabels: "complete" },
      showlegend: main,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hovermode: "x unified",
      shapes: marks.map(markLine),
      annotations: main ? apart(marks, this.column(against).at(-1)).map(markLabel) : [],
      // The reader's zoom outlasts new rows, but not a change of axis.
      uirevision: JSON.stringify([against, lines.map(({ column }) => column)]),
    };
    Plotly.react(element, traces, layout, CONFIG);
  }

  /** Where a moment lies on the axis of another column. */
  placeOf(time, against) {
    const [times, places] = [this.column("time"), this.column(against)];
    const next = times.findIndex((sampled) => sampled >= time);
    if (against === "time") return time;
    if (next <= 0) return places.at(next);
    const share = (time - times[next - 1]) / (times[next] - times[next - 1]);
    return places[next - 1] + share * (places[next] - places[next - 1]);
  }
}

/** The marks that have room for a label, on an axis of this length. */
function apart(marks, length) {
  const kept = [];
  for (const mark of marks) {
    if (!kept.length || mark.x - kept.at(-1).x > LABEL_WIDTH * length) kept.push(mark);
  }
  return kept;
}

function markLine({ x }) {
  const line = { color: "#c53030", width: 1, dash: "dot" };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line, opacity: 0.6 };
}

function markLabel({ x, event }) {
  const text = event.replace(/[^a-z ]/g, "");
  const place = { x, xanchor: "left", yref: "paper", y: 0, yanchor: "bottom", textangle: -90 };
  return { text, ...place, showarrow: false, font: { color: "#c53030", size: 10 } };
}
