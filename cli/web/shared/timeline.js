// A lane for each speaker above arousal and valence, on one time axis that zooms and pans.
//
// It draws a session: {start, end, running, labels, speakers, turns, alerts, marks}.
// An alert is {rule, speaker, start, end}, and a mark is a time.

import { button, element, refillIfChanged, styled } from "./dom.js";
import { clock, listed, parseClock, stretch } from "./format.js";
import { onGestures } from "./gestures.js";
import { TimeView } from "./time_view.js";
import { TimelineShapes } from "./timeline_shapes.js";
import { describeTurn, emotionTag, labelOf, nameOf, speakerTag } from "./verdicts.js";

const HINT = "Click an utterance, or step with ← and →. Drag to pan. Pinch or Ctrl + scroll to zoom.";
const CHARTS = [
  ["arousal", "excited", "calm"],
  ["valence", "pleasant", "unpleasant"],
];
const CLOSE_UP_S = 60,
  REACH_PX = 6;

export class Timeline {
  // `onChoose` gets a turn, or null for a click beside them all. `onSeek` gets a time.
  constructor(root, { onChoose, onSeek = () => {} }) {
    Object.assign(this, { root, onChoose, onSeek });
    this.legend = element("div.legend");
    this.range = element("span.in-view.muted");
    this.rows = element("div.rows");
    this.cursor = Object.assign(element("div.cursor"), { hidden: true });
    this.hint = element("p.hint.muted", HINT);
    this.field = Object.assign(element("input.go-to"), { placeholder: "Go to m:ss", ariaLabel: "Go to a time" });
    this.field.oninput = () => this.field.setCustomValidity("");
    this.field.onkeydown = (event) => event.key === "Enter" && this.#goToTyped();
    this.slider = Object.assign(element("input.position"), {
      type: "range",
      step: "any",
      ariaLabel: "Position in time",
    });
    this.slider.oninput = () => this.#moveTo(this.slider.valueAsNumber);
    this.zoomOut = button("−", () => this.zoom(2.5), "Zoom out");
    this.all = button("All", () => this.zoom(Infinity));
    this.now = button("Now", () => this.follow());
    const zoomIn = button("+", () => this.zoom(0.4), "Zoom in");
    const tools = element("div.tools", this.field, this.zoomOut, zoomIn, this.all, this.now);
    const plots = element("div.plots", this.rows, element("div.over", this.cursor));
    Object.assign(plots, { role: "img", ariaLabel: "Each speaker's emotion, arousal and valence over time" });
    root.classList.add("timeline");
    root.append(
      element("div.bar", element("h2", "Timeline"), this.range, tools),
      plots,
      this.slider,
      this.legend,
      this.hint,
    );
    onGestures(plots, {
      tap: (x, y) => this.#tap(x, y),
      hover: (x, y) => this.#hover(this.#turnAt(x, y)),
      pan: (pixels) => this.#moveTo(this.view.from + (pixels / this.#box.width) * this.view.span),
      zoom: (factor, x) => this.zoom(factor, this.#timeAt(x)),
    });
    addEventListener("resize", () => this.draw());
  }

  get keys() {
    return {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      g: () => this.field.focus(),
      "+": () => this.zoom(0.4),
      "=": () => this.zoom(0.4),
      "-": () => this.zoom(2.5),
      0: () => this.zoom(Infinity),
    };
  }

  open(session, keepView = false) {
    const view = keepView ? Object.assign(this.view, { session }) : new TimeView(session);
    Object.assign(this, { session, view, chosen: null, anchor: null });
    this.showCursor(null);
    this.draw();
  }

  // The buttons zoom around the turn that was just chosen, and after any move around the middle of the view.
  zoom(factor, around) {
    const { anchor, view } = this;
    view.zoom(
      factor,
      around ?? (anchor && view.shows(anchor) ? (anchor.start + anchor.end) / 2 : view.from + view.span / 2),
    );
    if (around !== undefined) this.anchor = null;
    this.draw();
  }

  follow() {
    this.view.follow();
    this.choose(null);
  }

  choose(turn) {
    this.chosen = this.anchor = turn;
    this.onChoose(turn);
    this.draw();
  }

  // Choose the next or previous turn; if the chosen one is out of view, go on from what is in view.
  step(by) {
    const { turns } = this.session,
      { view, chosen } = this;
    let turn;
    if (chosen && view.shows(chosen)) turn = turns[turns.indexOf(chosen) + by];
    else if (by > 0) turn = turns.find(({ start }) => start >= view.from) ?? turns.at(-1);
    else turn = turns.findLast(({ end }) => end <= view.to) ?? turns[0];
    if (!turn) return;
    view.reveal(turn);
    this.choose(turn);
  }

  // Close in on a time, and choose `turn` or else the one nearest to it.
  goTo(time, turn = nearest(this.session.turns, time, Infinity)) {
    this.view.centre(time, CLOSE_UP_S);
    this.choose(turn);
    if (turn && (time < turn.start || time > turn.end)) this.anchor = null;
    this.onSeek(time);
  }

  showCursor(time) {
    this.cursorTime = time;
    const place = time === null ? -1 : this.view.place(time);
    this.cursor.hidden = place < 0 || place > 1;
    this.cursor.style.left = `${100 * place}%`;
  }

  draw() {
    const { session, view } = this;
    if (!session || !this.#box.width) return;
    const { from, to } = view,
      inView = ({ start, end }) => end >= from && start <= to;
    this.root.classList.toggle(
      "long-names",
      session.speakers.some((speaker) => nameOf(speaker).length > 9),
    );
    const shapes = new TimelineShapes(view, this.#box.width);
    const labels = new Set(session.labels);
    this.lanes = new Map(session.speakers.map((speaker) => [speaker, []]));
    for (const turn of session.turns) {
      if (!inView(turn)) continue;
      this.lanes.get(turn.speaker).push(turn);
      labels.add(labelOf(turn));
    }
    const chosen = this.chosen && inView(this.chosen) ? this.chosen : null;
    const alerts = session.alerts.filter(inView);
    const row = (kind, name, plot) =>
      element(`div.row.${kind}`, element("div.name", ...name), element("div.plot", ...plot));
    const at = (time, node) => styled(node, { left: `${100 * view.place(time)}%` });
    this.rows.classList.toggle("crowded", this.lanes.size > 8);
    this.rows.replaceChildren(
      row(
        "axis",
        [],
        shapes.ticks
          .filter((time) => view.place(time) < 0.93)
          .map((time) => at(time, element("span", clock(time, shapes.tickS < 1 ? 1 : 0)))),
      ),
      ...[...this.lanes].map(([speaker, turns]) =>
        row(
          "lane",
          [speakerTag(speaker)],
          [
            shapes.lane(
              turns,
              alerts.filter((alert) => alert.speaker === speaker),
              chosen?.speaker === speaker && chosen,
            ),
          ],
        ),
      ),
      ...CHARTS.flatMap(([name, high, low], index) =>
        !session.turns.some((turn) => name in turn.dimensions)
          ? []
          : row(
              `chart.${name}`,
              [element("small", `+1 ${high}`), element("span", name), element("small", `−1 ${low}`)],
              [shapes.chart(this.lanes, index + 1, chosen)],
            ),
      ),
    );
    refillIfChanged(this.legend, [[...labels], session.alerts.length > 0, session.marks.length > 0], () => [
      ...[...labels].map((label) => emotionTag(label)),
      session.alerts.length > 0 && element("span.alert-key", "alert"),
      session.marks.length > 0 && element("span.mark-key", "mark"),
    ]);
    this.#showPosition();
    this.showCursor(this.cursorTime);
  }

  #showPosition() {
    const { view, session } = this,
      whole = view.span >= view.length;
    this.range.textContent = stretch(view.from, view.to);
    Object.assign(this.root.dataset, { from: view.from, to: view.to });
    Object.assign(this.slider, { min: session.start, max: view.lastFrom, value: view.from, disabled: whole });
    this.slider.ariaValueText = this.range.textContent;
    styled(this.slider, { "--thumb": `${(100 * view.span) / view.length}%` });
    this.zoomOut.ariaDisabled = this.all.ariaDisabled = whole;
    this.now.hidden = !session.running;
    this.now.ariaPressed = view.following && !this.chosen;
  }

  get #box() {
    return this.cursor.parentNode.getBoundingClientRect();
  }

  #timeAt(x) {
    return this.view.from + ((x - this.#box.left) / this.#box.width) * this.view.span;
  }

  #moveTo(from) {
    this.anchor = null;
    this.view.moveTo(from);
    this.draw();
  }

  // In the lane under the pointer, or over a chart of any speaker.
  #turnAt(x, y) {
    if (x < this.#box.left) return null;
    const lane = [...this.rows.querySelectorAll(".lane")].findIndex((row) => y < row.getBoundingClientRect().bottom);
    const lanes = [...this.lanes.values()];
    return nearest(lanes[lane] ?? lanes.flat(), this.#timeAt(x), (REACH_PX / this.#box.width) * this.view.span);
  }

  #tap(x, y) {
    if (x < this.#box.left) return;
    const onAxis = y < this.rows.firstChild.getBoundingClientRect().bottom;
    const turn = onAxis ? null : this.#turnAt(x, y),
      time = this.#timeAt(x);
    if (!onAxis) this.choose(turn);
    this.onSeek(turn ? turn.start : time);
  }

  #hover(turn) {
    this.hint.textContent = turn ? listed(describeTurn(turn), turn.text) : HINT;
  }

  #goToTyped() {
    const time = parseClock(this.field.value),
      { start, end } = this.session;
    if (time !== null && time >= Math.floor(start) && time <= Math.ceil(end)) {
      this.field.value = "";
      this.field.blur();
      return this.goTo(time);
    }
    this.field.setCustomValidity(`Type a time from ${clock(start)} to ${clock(end)}.`);
    this.field.reportValidity();
  }
}

// Of turns that overlap at that time, the shortest, which could not be reached otherwise.
function nearest(turns, time, within) {
  let found = null,
    least = within;
  for (const turn of turns) {
    const outside = Math.max(turn.start - time, time - turn.end);
    const distance = outside > 0 ? outside : -1 / (1 + turn.end - turn.start);
    if (distance < least) [found, least] = [turn, distance];
  }
  return found;
}
