// @ts-check
import { byId, html, update } from "./dom.js";
import { details, summary, trouble } from "./entity.js";
import { compact, count, duration, secondsBetween } from "./format.js";
import { byUrgency, condition, matches, needsAttention, throughput, tone } from "./model.js";
import { plot } from "./plot.js";

/** @import { Entity, Status } from "./model.js" */

const refreshMilliseconds = 2000;
const timeoutMilliseconds = 10000;
const mostEntitiesOpenAtFirst = 3;

const filter = /** @type {HTMLInputElement} */ (byId("filter"));
/** @type {Map<string, HTMLElement>} */
const rows = new Map();
/** @type {Status | undefined} */
let latest;

/** @param {string} colour @param {string} verdict @param {string} banner */
function announce(colour, verdict, banner) {
  update(byId("verdict"), html("span", `pill ${colour}`, verdict));
  update(byId("banner"), banner);
  byId("banner").hidden = !banner;
  document.title = `${verdict} · odp-kafka ${latest?.name ?? ""}`;
}

/** @param {Status} status */
function showHeader(status) {
  update(byId("name"), status.name);
  update(byId("process"), `${status.instance} · ${status.version} · up ${duration(secondsBetween(status.started_at, status.now))}`);
  const troubled = status.entities.filter(needsAttention);
  if (!status.joined) {
    announce("warn", "Not in the Kafka group", "This process is not in its Kafka group, so what follows may be out of date. It keeps trying to join.");
  } else if (troubled.length > 0) {
    announce(troubled.some((entity) => entity.stopped) ? "bad" : "warn", `${troubled.length} need${troubled.length > 1 ? "" : "s"} attention`, "");
  } else {
    announce("good", "Healthy", "");
  }
}

/** @param {Status} status */
function showOverview(status) {
  const rates = throughput(status.entities, status);
  const lastMinute = rates.slice(-60 / status.history_step_seconds);
  /** @param {number[]} values @returns {number} */
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  /** @param {string} label @param {string} value @returns {Element} */
  const figure = (label, value) => html("div", "figure", html("h3", "", label), html("strong", "", value));
  update(byId("overview"),
    html("div", "figures",
      figure("Records published", count(sum(status.entities.map((entity) => entity.records)))),
      figure("Per second, last minute", compact(sum(lastMinute) / lastMinute.length))),
    html("div", "", html("h3", "", "Records per second, all entities"), plot(rates, status.history_step_seconds)));
}

/** @param {Status} status */
function showTally(status) {
  update(byId("tally"), ...[...Map.groupBy(byUrgency(status.entities), condition)].map(([state, entities]) =>
    html("button", { class: `pill ${tone(state)}`, value: state, "aria-pressed": String(filter.value === state) }, `${entities.length} ${state}`)));
}

/** @param {Entity} entity @param {Status} status @returns {HTMLElement} */
function showEntity(entity, status) {
  const known = rows.get(entity.name);
  const open = known ? Boolean(known.querySelector("details")?.open) : opensAtFirst(entity, status);
  const row = known ?? /** @type {HTMLElement} */ (html("article", { "data-entity": entity.name }));
  rows.set(entity.name, row);
  // What opens stands outside the details element, so that the error, which is always shown, can come first.
  update(row, html("details", open ? { open: "open" } : {}, summary(entity, status)), trouble(entity, status), open && details(entity, status));
  row.hidden = !matches(entity, filter.value);
  return row;
}

/** @param {Entity} entity @param {Status} status @returns {boolean} */
function opensAtFirst(entity, status) {
  return status.entities.length <= mostEntitiesOpenAtFirst || entity === status.entities.find((other) => condition(other) === "loading");
}

/** @param {Status} status */
function showEntities(status) {
  const list = byId("entities");
  const wanted = byUrgency(status.entities).map((entity) => showEntity(entity, status));
  // Moving a row drops its focus and selection, so only those out of place move.
  wanted.forEach((row, i) => list.children[i] === row || list.insertBefore(row, list.children[i] ?? null));
  for (const spare of [...list.children].slice(wanted.length)) spare.remove();
  const shown = wanted.filter((row) => !row.hidden).length;
  update(byId("shown"), shown === wanted.length ? `${shown}` : `${shown} of ${wanted.length}`);
  byId("empty").hidden = shown > 0;
}

function show() {
  if (!latest) return;
  showOverview(latest);
  showTally(latest);
  showEntities(latest);
}

/** @returns {Promise<Status>} */
async function fetchStatus() {
  const response = await fetch("status", { signal: AbortSignal.timeout(timeoutMilliseconds) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

async function refresh() {
  const status = await fetchStatus().catch(() => undefined);
  setTimeout(refresh, refreshMilliseconds);
  document.body.classList.toggle("unreachable", !status);
  if (!status) {
    const shown = latest ? ` This is how things stood at ${new Date(latest.now).toLocaleTimeString()}.` : "";
    announce("bad", "Unreachable", `The connector does not answer.${shown} The page keeps trying.`);
    return;
  }
  latest = status;
  showHeader(status);
  show();
}

filter.addEventListener("input", show);
byId("entities").addEventListener("toggle", show, true);
byId("tally").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  filter.value = filter.value === target.value ? "" : target.value;
  show();
});
refresh();
