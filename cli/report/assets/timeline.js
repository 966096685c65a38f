// A lane for each speaker above arousal and valence, on one time axis that zooms and pans.

const GUTTER = 96, AXIS = 22, CHART = 96, SPACE = 14, OVERVIEW = 14, MIN_SPAN_S = 2;
const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const HINT = "Click an utterance, or step with ← and →. Drag to pan; Ctrl + scroll or pinch to zoom.";

class Timeline {
  constructor(canvas, onChoose) {
    this.canvas = canvas;
    this.onChoose = onChoose;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onpointerleave = () => (byId("hover").textContent = HINT);
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), this.timeAt(event.offsetX));
    });
  }

  open(session) {
    this.session = session;
    this.chosen = null;
    this.lanes = session.speakers.map((speaker) => session.turns.filter((turn) => turn.speaker === speaker));
    this.laneHeight = this.lanes.length > 8 ? 16 : 30;
    this.charts = [["arousal", 1], ["valence", 2]].filter(([, column]) =>
      session.turns.some((turn) => turn.trace[0][column] !== null));
    byId("hover").textContent = HINT;
    this.show(session.start, this.length);
  }

  get length() { return Math.max(this.session.end - this.session.start, 0.001); }
  xOf(time) { return GUTTER + ((time - this.from) / this.span) * this.plotWidth; }
  timeAt(x) { return this.from + ((x - GUTTER) / this.plotWidth) * this.span; }

  show(from, span) {
    this.span = Math.min(Math.max(span, MIN_SPAN_S), this.length);
    this.from = clamp(from, this.session.start, this.session.start + this.length - this.span);
    byId("zoom-out").disabled = byId("zoom-all").disabled = this.span >= this.length;
    this.draw();
  }

  zoom(factor, around) {
    const inView = this.chosen && this.chosen.end > this.from && this.chosen.start < this.from + this.span;
    around ??= inView ? (this.chosen.start + this.chosen.end) / 2 : this.from + this.span / 2;
    const span = Math.max(this.span * factor, MIN_SPAN_S);
    this.show(around - ((around - this.from) * span) / this.span, span);
  }

  // Mark a turn, and bring it into a view at most `span` long.
  mark(turn, span = this.span) {
    this.chosen = turn;
    const stay = span >= this.span && turn.start >= this.from && turn.end <= this.from + this.span;
    span = Math.min(span, this.span);
    this.show(stay ? this.from : (turn.start + turn.end - span) / 2, span);
  }

  press(event) {
    this.drag = { x: event.offsetX, from: this.from, moved: false, overview: event.offsetY >= this.overviewTop };
    this.canvas.setPointerCapture(event.pointerId);
    this.move(event);
  }

  move(event) {
    if (!this.drag) {
      const turn = this.turnAt(event.offsetX, event.offsetY);
      byId("hover").textContent = turn ? describe(turn) : HINT;
    } else if (this.drag.overview) {
      const centre = this.session.start + ((event.offsetX - GUTTER) / this.plotWidth) * this.length;
      this.show(centre - this.span / 2, this.span);
    } else if ((this.drag.moved ||= Math.abs(event.offsetX - this.drag.x) > 3)) {
      this.show(this.drag.from - ((event.offsetX - this.drag.x) / this.plotWidth) * this.span, this.span);
    }
  }

  release(event) {
    const clicked = this.drag && !this.drag.moved && !this.drag.overview;
    const turn = clicked && this.turnAt(event.offsetX, event.offsetY);
    this.drag = null;
    if (turn) this.onChoose(turn);
  }

  // The nearest turn within a few pixels: in the lane under the pointer, or else of any speaker.
  turnAt(x, y) {
    let nearest = null, least = 4;
    for (const turn of this.lanes[Math.floor((y - AXIS) / this.laneHeight)] ?? this.session.turns) {
      const distance = Math.max(this.xOf(turn.start) - x, x - this.xOf(turn.end));
      if (distance < least) [nearest, least] = [turn, distance];
    }
    return x < GUTTER ? null : nearest;
  }

  draw() {
    const chartsTop = AXIS + this.lanes.length * this.laneHeight + SPACE;
    this.overviewTop = chartsTop + this.charts.length * (CHART + SPACE);
    const [context, width] = surface(this.canvas, this.overviewTop + OVERVIEW);
    this.plotWidth = Math.max(Math.floor(width - GUTTER), 1);
    const lanes = this.lanes.map((turns) => turns.filter((t) => t.end > this.from && t.start < this.from + this.span));
    this.drawAxis(context);
    lanes.forEach((turns, index) => this.drawLane(context, turns, index));
    this.charts.forEach((chart, index) => this.drawChart(context, lanes, chart, chartsTop + index * (CHART + SPACE)));
    this.drawChosen(context);
    const scale = this.plotWidth / this.length;
    fill(context, theme("line"), GUTTER, this.overviewTop + 4, this.plotWidth, 6);
    const left = GUTTER + (this.from - this.session.start) * scale;
    fill(context, theme("muted"), left, this.overviewTop + 4, Math.max(this.span * scale, 3), 6);
  }

  drawAxis(context) {
    const least = (80 * this.span) / this.plotWidth;
    const step = TICKS_S.find((tick) => tick >= least) ?? Math.ceil(least / 86400) * 86400;
    for (let time = Math.ceil(this.from / step) * step; time < this.from + this.span; time += step) {
      fill(context, theme("line"), Math.round(this.xOf(time)), 2, 1, this.overviewTop - SPACE);
      context.fillStyle = theme("muted");
      if (this.xOf(time) < GUTTER + this.plotWidth - 50) context.fillText(clock(time, +(step < 1)), this.xOf(time) + 4, 9);
    }
  }

  // Each pixel column is split between the emotions in it, so a short outburst still shows in two hours.
  drawLane(context, turns, index) {
    const top = AXIS + index * this.laneHeight + 2, height = this.laneHeight - 4;
    const { name, colour } = this.session.speakers[index];
    fill(context, colour, 0, top + height / 2 - 1, 10, 3);
    context.fillStyle = theme("ink");
    context.fillText(name.length > 11 ? `${name.slice(0, 10)}…` : name, 15, top + height / 2, GUTTER - 20);
    const columns = new Map();
    for (const turn of turns) {
      const left = Math.max(this.xOf(turn.start), GUTTER), right = Math.min(this.xOf(turn.end), GUTTER + this.plotWidth);
      for (let x = Math.floor(left); x < right; x++) {
        const cover = columns.get(x) ?? columns.set(x, new Map()).get(x);
        cover.set(turn.emotion, (cover.get(turn.emotion) ?? 0) + Math.min(right, x + 1) - Math.max(left, x));
      }
    }
    for (const [x, cover] of columns) {
      const total = [...cover.values()].reduce((a, b) => a + b);
      let y = top;
      for (const [emotion, amount] of [...cover].sort()) {
        fill(context, emotionColour(emotion), x, y, 1, (height * amount) / total);
        y += (height * amount) / total;
      }
    }
  }

  drawChart(context, lanes, [name, column], top) {
    const yOf = (value) => top + ((1 - clamp(value, -1, 1)) * CHART) / 2;
    for (const [value, label] of [[1, "+1"], [0, "0"], [-1, "−1"]]) {
      fill(context, theme("line"), GUTTER, Math.round(yOf(value)), this.plotWidth, 1);
      context.fillStyle = theme("muted");
      context.fillText(label, GUTTER - 6 - context.measureText(label).width, yOf(value * 0.9));
    }
    context.fillStyle = theme("ink");
    context.fillText(name, 0, yOf(0));
    context.save();
    context.clip(new Path2D(`M${GUTTER} ${top - 2}h${this.plotWidth}v${CHART + 4}H${GUTTER}z`));
    context.lineWidth = 1.5;
    context.lineCap = context.lineJoin = "round";
    const binS = Math.max((4 * this.span) / this.plotWidth, 0.1);
    lanes.forEach((turns, index) => {
      context.strokeStyle = this.session.speakers[index].colour;
      context.beginPath();
      let previous = -Infinity;
      for (const [time, value] of averaged(turns, column, binS)) {
        // A pause breaks the line. The short stroke keeps a lone point visible.
        if (time - previous > Math.max(4 * binS, 0.45)) context.moveTo(this.xOf(time) - 1, yOf(value));
        context.lineTo(this.xOf(time), yOf(value));
        previous = time;
      }
      context.stroke();
    });
    context.restore();
  }

  drawChosen(context) {
    if (!this.chosen) return;
    const left = Math.max(this.xOf(this.chosen.start), GUTTER), right = this.xOf(this.chosen.end);
    if (right < GUTTER) return;
    const top = AXIS + this.session.speakers.indexOf(this.chosen.speaker) * this.laneHeight;
    context.strokeStyle = theme("ink");
    context.lineWidth = 2;
    context.strokeRect(left - 1, top + 1, right - left + 2, this.laneHeight - 2);
    context.globalAlpha = 0.07;
    fill(context, theme("ink"), left, AXIS, Math.max(right - left, 2), this.overviewTop - SPACE - AXIS);
    context.globalAlpha = 1;
  }
}

// [time, value] means of the turns' traces, over bins of `binS`.
function averaged(turns, column, binS) {
  const bins = new Map();
  for (const turn of turns) {
    for (const point of turn.trace) {
      if (point[column] === null) continue;
      const key = Math.floor(point[0] / binS);
      const bin = bins.get(key) ?? bins.set(key, [0, 0, 0]).get(key);
      bin[0] += point[0];
      bin[1] += point[column];
      bin[2] += 1;
    }
  }
  return [...bins.values()].map(([time, value, count]) => [time / count, value / count]);
}
