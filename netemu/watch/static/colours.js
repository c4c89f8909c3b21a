// The colour of an agent's error: yellow far from the optimum, and deep blue at it.

const RAMP = [[246, 213, 67], [104, 196, 106], [32, 144, 150], [43, 66, 140]];
const FEWEST_DECADES = 4;
const MOST_DECADES = 16; // float64 has no more

export const GRADIENT = `linear-gradient(to right, ${RAMP.map((stop) => `rgb(${stop})`)})`;

/** A logarithmic scale, from 10^far to 10^near, that holds all these errors. */
export function errorScale(errors) {
  const decades = errors.filter((error) => error > 0).map(Math.log10);
  if (!decades.length) decades.push(0);
  const far = Math.ceil(decades.reduce((a, b) => Math.max(a, b)));
  const least = Math.floor(decades.reduce((a, b) => Math.min(a, b)));
  const near = far - clamp(far - least, FEWEST_DECADES, MOST_DECADES);
  const colour = (error) => along(clamp((far - Math.log10(error)) / (far - near), 0, 1));
  return { far, near, colour };
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function along(share) {
  const place = share * (RAMP.length - 1);
  const stop = Math.min(Math.floor(place), RAMP.length - 2);
  const mixed = RAMP[stop].map((from, i) => from + (RAMP[stop + 1][i] - from) * (place - stop));
  return `rgb(${mixed.map(Math.round)})`;
}
