// The chosen utterance: its estimate, its two graphs and their measures.

const GRAPH_HEIGHT = 220;

const unpack = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function describe(turn) {
  const confidence = turn.confidence === null ? "" : ` (${percent(turn.confidence)})`;
  return `${clock(turn.start, 1)}–${clock(turn.end, 1)} · ${turn.speaker.name} · ${turn.emotion}${confidence}`;
}

function showUtterance(turn) {
  byId("chosen").replaceChildren(labelled(turn.emotion, describe(turn)));
  byId("estimate").replaceChildren(
    ...Object.entries(turn.probabilities).map(([label, p]) => row([label, stack([[label, p]]), percent(p)])),
    ...Object.entries(turn.dimensions).map(([name, value]) => row([name, "", signed(value)])),
  );
  byId("measures").replaceChildren(
    ...Object.entries(turn.measures).map(([name, value]) =>
      element("div", element("dt", name.replaceAll("_", " ")), element("dd", String(value)))),
  );
  byId("visibility-figure").hidden = byId("correlation-figure").hidden = !turn.graphs;
  byId("no-graphs").hidden = Boolean(turn.graphs);
  if (turn.graphs) {
    drawVisibility(unpack(turn.graphs.series), new DataView(unpack(turn.graphs.edges).buffer), turn.speaker.colour);
    drawCorrelation(unpack(turn.graphs.correlations), turn.graphs.strongest, turn.speaker.colour);
  }
}

function drawVisibility(series, edges, colour) {
  const [context, width] = surface(byId("visibility"), GRAPH_HEIGHT);
  const xOf = (node) => 3 + (node * (width - 6)) / Math.max(series.length - 1, 1);
  const yOf = (node) => GRAPH_HEIGHT - 3 - (series[node] / 255) * (GRAPH_HEIGHT - 6);
  series.forEach((_, node) => fill(context, theme("line"), xOf(node) - 0.5, yOf(node), 1, GRAPH_HEIGHT));
  context.strokeStyle = colour;
  context.lineWidth = 0.6;
  context.beginPath();
  for (let at = 0; at < edges.byteLength; at += 4) {
    const earlier = edges.getUint16(at, true), later = edges.getUint16(at + 2, true);
    context.moveTo(xOf(earlier), yOf(earlier));
    context.lineTo(xOf(later), yOf(later));
  }
  context.stroke();
  series.forEach((_, node) => fill(context, theme("ink"), xOf(node) - 1.5, yOf(node) - 1.5, 3, 3));
  byId("visibility-caption").textContent =
    `Visibility graph: ${series.length} nodes, ${edges.byteLength / 4} edges. ` +
    "A node's height is the spread of the waveform's segment means; an edge joins two that see each other.";
}

function drawCorrelation(cells, strongest, colour) {
  const [context, width] = surface(byId("correlation"), GRAPH_HEIGHT);
  const size = Math.round(Math.sqrt(cells.length));
  const edge = (index) => Math.round((index * Math.min(width, GRAPH_HEIGHT)) / size);
  cells.forEach((cell, at) => {
    const x = at % size, y = Math.floor(at / size);
    context.globalAlpha = x === y ? 1 : cell / 255;
    fill(context, x === y ? theme("line") : colour, edge(x), edge(y), edge(x + 1) - edge(x), edge(y + 1) - edge(y));
  });
  byId("correlation-caption").textContent =
    `Correlation matrix: |r| between ${size} windows of 200 ms, from 0 to ${strongest}.`;
}
