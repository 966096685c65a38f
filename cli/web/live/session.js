// One session's events, folded into what the timeline and the cards draw.

import { speakerColour } from "../shared/colours.js";

// About two days of talk. Only the latest turns keep the points of their updates.
const MAX_TURNS = 50_000,
  TRACED_TURNS = 200;
const FADE_AFTER_S = 3,
  GONE_AFTER_S = 20,
  SPEAKING_S = 0.7,
  CLIPPING_SHOWN_S = 5,
  LEVEL_SHOWN_S = 3;

export class Session {
  running = true;
  labels = [];
  turns = [];
  alerts = [];
  marks = [];
  // Counts the events that change the timeline or the shares.
  revision = 0;
  #speakers = new Map();
  #open = new Map();
  #baselineOff = false;
  #clippedAt = -Infinity;
  #heardAt = performance.now();

  constructor(event) {
    this.id = event.session;
    // The server's default names tell no two sessions apart.
    this.source = ["stream", "upload"].includes(event.source) ? `${event.source} ${event.session}` : event.source;
    this.start = this.end = event.time ?? event.start ?? 0;
  }

  // An update's speaker is provisional, and may be left with no turn.
  get speakers() {
    return [...this.#speakers.values()].filter((speaker) => this.latest(speaker));
  }
  get raised() {
    return this.alerts.filter((alert) => alert.raised);
  }
  get clipping() {
    return this.running && this.now - this.#clippedAt < CLIPPING_SHOWN_S;
  }
  // The session's clock, which runs on when its events stop.
  get now() {
    return this.end + (performance.now() - this.#heardAt) / 1000;
  }
  // From 0 to 1; null unless statuses keep coming.
  get level() {
    const fresh = this.running && this.status?.seq > 0 && this.now - this.status.time < LEVEL_SHOWN_S;
    return fresh ? Math.max(0, Math.min(1 + (this.status.level_db ?? -60) / 60, 1)) : null;
  }

  latest(speaker) {
    for (const turn of this.#open.values()) if (turn.speaker === speaker) return turn;
    return speaker.lastTurn;
  }

  // "speaking", "recent", "fading" or "gone": how much a turn still says about its speaker.
  freshness(turn) {
    const age = this.now - turn.end;
    if (!this.running || age > GONE_AFTER_S) return "gone";
    return age > FADE_AFTER_S ? "fading" : age < SPEAKING_S && turn.open ? "speaking" : "recent";
  }

  take(event) {
    const time = event.time ?? event.end;
    if (time > this.end) [this.end, this.#heardAt] = [time, performance.now()];
    this.start = Math.min(this.start, event.start ?? event.time ?? Infinity);
    if (event.type === "status") this.#status(event);
    else if (event.type === "update" || event.type === "utterance") this.#estimate(event);
    else if (event.type === "alert") this.#alert(event);
    else if (event.type === "mark") this.marks.push(event.time);
    else if (event.type === "motif") this.#speaker(event);
    for (const alert of this.alerts) if (alert.raised) Object.assign(alert, { end: this.end, raised: this.running });
    this.revision += 1;
  }

  #status(event) {
    this.status = event;
    this.labels = event.labels;
    this.#baselineOff ||= event.settings?.baseline === "off";
    this.running = event.state !== "finished";
    if (event.clipping) this.#clippedAt = event.time;
  }

  #speaker(event) {
    const { speaker: id, speaker_name: name } = event;
    if (!this.#speakers.has(id)) this.#speakers.set(id, { id, colour: speakerColour(this.#speakers.size) });
    const speaker = this.#speakers.get(id);
    // A profile's name is one voice's at a time, while everyone on a named channel shares its name.
    if (name && !event.channel) for (const other of this.#speakers.values()) if (other.name === name) other.name = null;
    speaker.name = name ?? speaker.name;
    if (!this.#baselineOff) speaker.settled = event.baseline_settled ?? speaker.settled;
    return speaker;
  }

  #estimate(event) {
    const { start, end, emotion, probabilities, dimensions = {}, text } = event;
    const speaker = this.#speaker(event),
      open = event.type === "update";
    if (!this.labels.length) this.labels = Object.keys(probabilities);
    let turn = this.#open.get(event.utterance);
    if (!turn) {
      this.turns.push((turn = { start, trace: [] }));
      this.#open.set(event.utterance, turn);
      if (this.turns.length > TRACED_TURNS) this.turns.at(-1 - TRACED_TURNS).trace = [];
      if (this.turns.length > MAX_TURNS) this.turns.splice(0, 1000);
    }
    Object.assign(turn, { end, speaker, emotion, probabilities, dimensions, text, open });
    if (open) return turn.trace.push([(start + end) / 2, dimensions.arousal, dimensions.valence]);
    turn.start = start;
    speaker.lastTurn = turn;
    this.#open.delete(event.utterance);
  }

  #alert(event) {
    const { rule, start, end } = event,
      speaker = this.#speaker(event);
    let alert = this.alerts.find((each) => each.raised && each.rule === rule && each.speaker === speaker);
    if (!alert) this.alerts.push((alert = { rule, speaker, start }));
    Object.assign(alert, { end, raised: event.state === "raised" });
  }
}
