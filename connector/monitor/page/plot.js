// @ts-check
import { html, svg } from "./dom.js";
import { compact, duration } from "./format.js";

/** @param {number[]} rates @param {number} top @param {string} className @returns {Element} */
function area(rates, top, className) {
  const line = rates.map((rate, i) => `${i},${(100 - (100 * rate) / top).toFixed(1)}`).join(" ");
  const last = rates.length - 1;
  return svg("svg", { class: className, viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { points: `0,100 ${line} ${last},100` }),
    svg("polyline", { points: line }));
}

/** @param {number[]} rates @returns {number} a round number that no rate exceeds */
function axisTop(rates) {
  const peak = Math.max(...rates, 1);
  const unit = 10 ** Math.floor(Math.log10(peak));
  return unit * ([1, 2, 3, 4, 6, 8].find((factor) => factor * unit >= peak) ?? 10);
}

/** @param {number[]} rates not all zero @returns {Element} */
export const sparkline = (rates) => area(rates, Math.max(...rates), "area spark");

/** @param {number[]} rates records per second, oldest first @param {number} stepSeconds @returns {Element} */
export function plot(rates, stepSeconds) {
  const top = axisTop(rates);
  const minutes = (rates.length * stepSeconds) / 60;
  const label = `Records per second over the last ${minutes} minutes, at most ${compact(Math.max(...rates))}`;
  const readings = rates.map((rate, i) =>
    html("i", { title: `${compact(rate)} records/s, ${duration((rates.length - i) * stepSeconds)} ago` }));
  return html("figure", { class: "plot", role: "img", "aria-label": label },
    html("div", "y", ...[top, top / 2, 0].map((tick) => html("span", "", compact(tick)))),
    html("div", "canvas", area(rates, top, "area"), html("div", "readings", ...readings)),
    html("div", "x", html("span", "", `${minutes} min ago`), html("span", "", "now")));
}
