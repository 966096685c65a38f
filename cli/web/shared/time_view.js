// Which stretch of a session is in view. While the session runs, a view that reaches its end moves with it.

import { clamp } from "./dom.js";

const MIN_SPAN_S = 2,
  RUNNING_SPAN_S = 30;

export class TimeView {
  #from = null;
  #span = null;

  constructor(session) {
    this.session = session;
  }

  get length() {
    return Math.max(this.session.end - this.session.start, this.session.running ? RUNNING_SPAN_S : 0.001);
  }
  get span() {
    return Math.min(this.#span ?? (this.session.running ? RUNNING_SPAN_S : Infinity), this.length);
  }
  get lastFrom() {
    return this.session.start + this.length - this.span;
  }
  get from() {
    return clamp(this.#from ?? Infinity, this.session.start, this.lastFrom);
  }
  get to() {
    return this.from + this.span;
  }
  get following() {
    return this.#from === null;
  }

  // 0 at the left edge and 1 at the right.
  place(time) {
    return (time - this.from) / this.span;
  }
  shows({ start, end }) {
    return end >= this.from && start <= this.to;
  }

  moveTo(from) {
    this.#span ??= this.span;
    this.#from = from >= this.lastFrom ? null : Math.max(from, this.session.start);
  }

  // The time `around` stays where it is on the screen.
  zoom(factor, around) {
    const place = this.place(around),
      span = Math.max(this.span * factor, MIN_SPAN_S);
    const keepFollowing = this.following && this.session.running;
    this.#span = span >= this.length ? Infinity : span;
    if (!keepFollowing) this.moveTo(around - place * this.span);
  }

  centre(time, widest = Infinity) {
    if (widest < this.span) this.#span = widest;
    this.moveTo(time - this.span / 2);
  }

  // Move no further than it takes to show the stretch with a margin.
  reveal({ start, end }) {
    if (start < this.from) this.moveTo(start - this.span / 10);
    else if (end > this.to) this.moveTo(Math.min(start, end - 0.9 * this.span));
  }

  follow() {
    this.#from = null;
  }
}
