// An utterance's visibility graph and correlation matrix.

import { element, shape, stretched, styled } from "../../web/shared/dom.js";
import { unpack } from "./player.js";

export function graphFigures({ series, edges, correlations, strongest }, colour) {
  return [
    visibilityFigure(unpack(series), new DataView(unpack(edges).buffer)),
    correlationFigure(unpack(correlations), strongest, colour),
  ].map((figure) => styled(figure, { color: colour }));
}

function visibilityFigure(series, edges) {
  const point = (node) => `${node} ${255 - series[node]}`;
  let links = "";
  for (let at = 0; at < edges.byteLength; at += 4)
    links += `M${point(edges.getUint16(at, true))}L${point(edges.getUint16(at + 2, true))}`;
  const nodes = Array.from(series, (_, node) => `M${point(node)}h0`).join("");
  return element(
    "figure.visibility",
    stretched(Math.max(series.length - 1, 1), 255, [
      shape("path", { class: "edges", d: links }),
      shape("path", { class: "nodes", d: nodes }),
    ]),
    element(
      "figcaption",
      `Visibility graph: ${series.length} nodes, ${edges.byteLength / 4} edges. `,
      "A node's height is the spread of the waveform's segment means; an edge joins two that see each other.",
    ),
  );
}

function correlationFigure(cells, strongest, colour) {
  const size = Math.round(Math.sqrt(cells.length));
  const canvas = Object.assign(element("canvas"), { width: size, height: size }),
    context = canvas.getContext("2d");
  context.fillStyle = colour;
  cells.forEach((cell, at) => {
    context.globalAlpha = cell / 255;
    context.fillRect(at % size, Math.floor(at / size), 1, 1);
  });
  return element(
    "figure.correlation",
    canvas,
    element("figcaption", `Correlation matrix: |r| between ${size} windows of 200 ms, from 0 (blank) to ${strongest}.`),
  );
}
