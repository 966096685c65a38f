// The timeline's lanes and charts as SVG. However long the view, a shape has a bounded number of points.

import { emotionColour } from "./colours.js";
import { clamp, shape, stretched } from "./dom.js";
import { labelOf } from "./verdicts.js";

const WIDTH = 1000,
  HEIGHT = 100;
const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const BIN_PX = 3;

const rectangle = (x, y, width, height) =>
  `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`;
const path = (kind, d, colour) => shape("path", { class: kind, d, ...(colour && { color: colour }) });

export class TimelineShapes {
  constructor(view, widthPx) {
    const { from, span, to } = view;
    this.x = (time) => clamp(((time - from) / span) * WIDTH, -WIDTH, 2 * WIDTH);
    // Bins are fixed in time, so that they do not shimmer as the view moves.
    this.binS = (BIN_PX * span) / widthPx;
    this.pixel = WIDTH / widthPx;
    // At most nine ticks, whose labels then also fit a printed page.
    const least = span / clamp(widthPx / 75, 2, 9);
    this.tickS = TICKS_S.find((tick) => tick >= least) ?? Math.ceil(least / 86400) * 86400;
    this.ticks = [];
    for (let tick = Math.ceil(from / this.tickS); tick * this.tickS < to; tick++) this.ticks.push(tick * this.tickS);
    this.marks = view.session.marks.filter((time) => time >= from && time <= to);
  }

  // A turn too short to see shares a bin with its neighbours, where even a rare label keeps a visible part.
  lane(turns, alerts, chosen) {
    const outlines = new Map(),
      bins = new Map();
    const add = (label, outline) => outlines.set(label, (outlines.get(label) ?? "") + outline);
    for (const turn of turns) {
      const label = labelOf(turn),
        length = turn.end - turn.start;
      if (length >= this.binS) {
        add(label, rectangle(this.x(turn.start), 16, this.x(turn.end) - this.x(turn.start) - this.pixel, 68));
      } else {
        const key = Math.floor((turn.start + turn.end) / 2 / this.binS);
        const bin = bins.get(key) ?? bins.set(key, new Map()).get(key);
        bin.set(label, (bin.get(label) ?? 0) + length);
      }
    }
    for (const [key, bin] of bins) {
      const parts = [...bin].map(([label, length]) => [label, Math.max(length, this.binS / 4)]).sort();
      const total = parts.reduce((sum, [, weight]) => sum + weight, 0);
      let top = 16;
      for (const [label, weight] of parts) {
        add(label, rectangle(this.x(key * this.binS), top, BIN_PX * this.pixel, (68 * weight) / total));
        top += (68 * weight) / total;
      }
    }
    return this.#drawing([
      path("alert-span", alerts.map((alert) => this.#box(alert, 2, 96)).join("")),
      ...[...outlines].map(([label, outline]) => path("turns", outline, emotionColour(label))),
      path("chosen", chosen ? this.#box(chosen, 10, 80) : ""),
    ]);
  }

  // A line through each bin's mean, over a bar from its least to its greatest value, so that peaks show.
  chart(lanes, column, chosen) {
    const y = (value) => ((1 - clamp(value, -1, 1)) * HEIGHT) / 2;
    const ranges = [],
      means = [];
    for (const [speaker, turns] of lanes) {
      let range = "",
        mean = "",
        previous = -Infinity;
      for (const { times, values, count, least, most } of binned(turns, column, this.binS)) {
        const time = times / count,
          x = this.x(time).toFixed(1);
        if (most > least) range += `M${x} ${y(least).toFixed(1)}V${y(most).toFixed(1)}`;
        // A pause breaks the line, and "h0" keeps a lone point visible.
        const broken = time - previous > Math.max(1.6 * this.binS, 0.45);
        mean += `${broken ? "M" : "L"}${x} ${y(values / count).toFixed(1)}${broken ? "h0" : ""}`;
        previous = time;
      }
      ranges.push(path("range", range, speaker.colour));
      means.push(path("mean", mean, speaker.colour));
    }
    return this.#drawing([
      path("grid", `M0 ${HEIGHT / 2}H${WIDTH}`),
      path("chosen-span", chosen ? this.#box(chosen, 0, HEIGHT) : ""),
      ...ranges,
      ...means,
    ]);
  }

  #box({ start, end }, top, height) {
    return rectangle(this.x(start), top, Math.max(this.x(end) - this.x(start), BIN_PX * this.pixel), height);
  }

  #drawing(shapes) {
    const uprights = (times) => times.map((time) => `M${this.x(time).toFixed(1)} 0V${HEIGHT}`).join("");
    return stretched(WIDTH, HEIGHT, [
      path("grid", uprights(this.ticks)),
      ...shapes,
      path("mark", uprights(this.marks)),
    ]);
  }
}

function binned(turns, column, binS) {
  const bins = new Map();
  const add = (time, value) => {
    if (typeof value !== "number") return;
    const key = Math.floor(time / binS);
    const bin = bins.get(key) ?? bins.set(key, { times: 0, values: 0, count: 0, least: value, most: value }).get(key);
    bin.times += time;
    bin.values += value;
    bin.count += 1;
    bin.least = Math.min(bin.least, value);
    bin.most = Math.max(bin.most, value);
  };
  for (const { start, end, trace, dimensions } of turns) {
    for (const point of trace) add(point[0], point[column]);
    if (trace.length) continue;
    // Without its updates, a turn is level at its final value.
    const value = column === 1 ? dimensions.arousal : dimensions.valence;
    const steps = clamp(Math.ceil((end - start) / Math.max(binS, 0.3)), 1, 2000);
    for (let step = 0; step <= steps; step++) add(start + ((end - start) * step) / steps, value);
  }
  return [...bins].sort((a, b) => a[0] - b[0]).map(([, bin]) => bin);
}
