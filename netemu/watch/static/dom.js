// Small tools for the other modules. Text enters the page only as text, and never as markup.

export const byId = (id) => document.getElementById(id);

/** An HTML element with these properties. A child that is a string becomes a text node. */
export function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** An SVG element with these attributes. */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const shown = new WeakMap();

/** Fill an element with `make(value)`, unless it shows that already: a refill would lose a click. */
export function fill(element, value, make) {
  const key = JSON.stringify(value);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...make(value));
}

export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** What the server would not do, or that it is gone, in words for the reader. */
export class Refusal extends Error {}

/** The server's answer, or else a Refusal is thrown. */
export async function ask(path, options) {
  let response, answer;
  try {
    response = await fetch(path, options);
    answer = await response.json();
  } catch {
    throw new Refusal("netemu no longer answers. This is the last that it showed.");
  }
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}
