// A reader's corrections to one recording, kept in the browser's storage and laid over the model's results.

import { speakerColour } from "../../web/shared/colours.js";

const EDITS_VERSION = 1;
// `labels` and `speakers` go by index of turn; `names` and `merges` by index of speaker.
const noEdits = () => ({ version: EDITS_VERSION, labels: {}, speakers: {}, names: {}, merges: {} });

// A session that the timeline can draw. Its turns, speakers and alerts keep their identity through edits.
export class Recording {
  #original;
  #undo = [];
  // Whether the browser kept the last edit.
  saved = true;

  constructor(session, key) {
    Object.assign(this, session);
    this.#original = session;
    this.key = `tonegraph-edits-${key}`;
    this.everySpeaker = session.speakers.map((speaker, index) => ({ ...speaker, index, colour: speakerColour(index) }));
    this.turns = session.turns.map((turn, index) => ({ ...turn, index, modelEmotion: turn.emotion }));
    this.load();
  }

  get editCount() {
    return ["labels", "speakers", "names", "merges"].reduce(
      (sum, kind) => sum + Object.keys(this.edits[kind]).length,
      0,
    );
  }
  get canUndo() {
    return this.#undo.length > 0;
  }

  mergedInto(speaker) {
    return this.everySpeaker.filter((other) => other !== speaker && this.#resolve(other.index) === speaker);
  }

  setLabel(turn, label) {
    this.#set("labels", turn.index, label, turn.modelEmotion);
  }
  setSpeaker(turn, speaker) {
    this.#set("speakers", turn.index, speaker.index, this.#original.turns[turn.index].speaker);
  }
  rename(speaker, name) {
    this.#set("names", speaker.index, name, this.#original.speakers[speaker.index].name ?? "");
  }
  // Merging a speaker into themself separates them again.
  merge(speaker, into) {
    this.#set("merges", speaker.index, into.index, speaker.index);
  }

  discard() {
    this.#undo.push(this.edits);
    this.#store(noEdits());
  }

  undo() {
    if (this.canUndo) this.#store(this.#undo.pop());
  }

  load() {
    try {
      const stored = JSON.parse(localStorage.getItem(this.key));
      this.#apply(stored?.version === EDITS_VERSION ? stored : noEdits());
    } catch {
      this.#apply(noEdits());
    }
  }

  #set(kind, index, value, original) {
    if (value === (this.edits[kind][index] ?? original)) return;
    const edits = structuredClone(this.edits);
    if (value === original) delete edits[kind][index];
    else edits[kind][index] = value;
    this.#undo.push(this.edits);
    this.#store(edits);
  }

  #store(edits) {
    this.#apply(edits);
    try {
      if (this.editCount) localStorage.setItem(this.key, JSON.stringify(edits));
      else localStorage.removeItem(this.key);
      this.saved = true;
    } catch {
      this.saved = false;
    }
  }

  #resolve(index) {
    return index in this.edits.merges ? this.#resolve(this.edits.merges[index]) : this.everySpeaker[index];
  }

  #apply(edits) {
    const original = this.#original;
    this.edits = edits;
    for (const speaker of this.everySpeaker)
      speaker.name = edits.names[speaker.index] ?? original.speakers[speaker.index].name;
    for (const speaker of this.everySpeaker) this.#resolve(speaker.index).name ||= speaker.name;
    this.speakers = this.everySpeaker.filter((speaker) => !(speaker.index in edits.merges));
    for (const turn of this.turns) {
      turn.corrected = turn.index in edits.labels;
      turn.emotion = edits.labels[turn.index] ?? turn.modelEmotion;
      turn.speaker = this.#resolve(edits.speakers[turn.index] ?? original.turns[turn.index].speaker);
    }
    this.alerts = original.alerts.map((alert) => ({ ...alert, speaker: this.#resolve(alert.speaker) }));
  }
}
