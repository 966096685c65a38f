// Lists that lead into the timeline: the most intense utterances, alerts and marks, and the transcript.

import { UNCERTAIN } from "../../web/shared/colours.js";
import { button, byId, element, refill, refillIfChanged } from "../../web/shared/dom.js";
import { clock } from "../../web/shared/format.js";
import {
  describeAlert,
  describeDimensions,
  emotionTag,
  labelOf,
  speakerTag,
  verdictOf,
} from "../../web/shared/verdicts.js";

const MOMENTS = 10,
  PART_TURNS = 50;

// Farthest from the centre of the arousal–valence plane; by probability if the model has no such plane.
function mostIntense(turns) {
  const distance = ({ dimensions: { arousal = 0, valence = 0 } }) => Math.hypot(arousal, valence);
  const probability = (turn) => turn.probabilities[turn.emotion] ?? 0;
  return turns
    .filter(
      (turn) => !["neutral", UNCERTAIN].includes(labelOf(turn).toLowerCase()) && distance(turn) + probability(turn) > 0,
    )
    .sort((a, b) => distance(b) - distance(a) || probability(b) - probability(a))
    .slice(0, MOMENTS);
}

const momentRow = (name, time, open, ...cells) =>
  element("li", Object.assign(button(clock(time, 1), open), { name }), ...cells);
const turnRow = (turn, open, detail) =>
  momentRow(
    `turn-${turn.index}`,
    turn.start,
    () => open(turn.start, turn),
    speakerTag(turn.speaker),
    emotionTag(labelOf(turn), verdictOf(turn)),
    detail,
  );

// `open` gets a time, and the turn that begins there if the row is one.
export function showMoments(recording, open) {
  const intense = mostIntense(recording.turns).map((turn) =>
    turnRow(turn, open, element("small.muted", describeDimensions(turn))),
  );
  refill(byId("moments"), intense);
  byId("no-moments").hidden = intense.length > 0;

  const flagged = [
    ...recording.alerts.map((alert) => [
      alert.start,
      element("span.wide.alarm", `⚠ ${describeAlert(alert)}, until ${clock(alert.end, 1)}`),
    ]),
    ...recording.marks.map((time) => [time, element("span.wide.mark-key", "marked")]),
  ].sort((a, b) => a[0] - b[0]);
  refill(
    byId("flagged"),
    flagged.map(([time, what], index) => momentRow(`flag-${index}`, time, () => open(time), what)),
  );
  byId("flagged-card").hidden = flagged.length === 0;
}

// In parts, so that an edit rebuilds only its own, and the browser lays out only those in view.
export function showTranscript({ key, turns }, open) {
  const parts = byId("transcript"),
    count = turns.some((turn) => turn.text) ? Math.ceil(turns.length / PART_TURNS) : 0;
  byId("transcript-card").hidden = count === 0;
  while (parts.children.length > count) parts.lastChild.remove();
  for (let index = 0; index < count; index++) {
    const some = turns.slice(index * PART_TURNS, (index + 1) * PART_TURNS);
    const state = [key, some.map(({ speaker, emotion }) => [speaker.id, speaker.name, emotion])];
    refillIfChanged(parts.children[index] ?? parts.appendChild(element("ul.moments")), state, () =>
      some.map((turn) => turnRow(turn, open, element("span.words", turn.text))),
    );
  }
}

export function markInTranscript({ index }) {
  const parts = byId("transcript");
  parts.querySelector("[aria-current]")?.removeAttribute("aria-current");
  parts.children[Math.floor(index / PART_TURNS)]?.children[index % PART_TURNS].setAttribute("aria-current", true);
}
