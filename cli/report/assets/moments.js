// Lists that lead into the timeline: the most intense utterances, alerts and marks, and the transcript.

import { UNCERTAIN } from "../../web/shared/colours.js";
import { button, byId, element, refill } from "../../web/shared/dom.js";
import { clock } from "../../web/shared/format.js";
import { describeAlert, describeDimensions, emotionTag, labelOf, speakerTag, verdictOf } from "../../web/shared/verdicts.js";

const MOMENTS = 10;

// Farthest from the centre of the arousal–valence plane; by probability if the model has no such plane.
function mostIntense(turns) {
  const distance = ({ dimensions: { arousal = 0, valence = 0 } }) => Math.hypot(arousal, valence);
  const probability = (turn) => turn.probabilities[turn.emotion] ?? 0;
  return turns.filter((turn) => !["neutral", UNCERTAIN].includes(labelOf(turn).toLowerCase()) && distance(turn) + probability(turn) > 0)
    .sort((a, b) => distance(b) - distance(a) || probability(b) - probability(a)).slice(0, MOMENTS);
}

export function showMoments(recording, goTo) {
  const row = (name, time, turn, ...cells) => element("li", Object.assign(button(clock(time, 1), () => goTo(time, turn)), { name }), ...cells);
  const turnRow = (turn, detail) => row(`turn-${turn.index}`, turn.start, turn, speakerTag(turn.speaker), emotionTag(labelOf(turn), verdictOf(turn)), detail);

  const intense = mostIntense(recording.turns).map((turn) => turnRow(turn, element("small.muted", describeDimensions(turn))));
  refill(byId("moments"), intense);
  byId("no-moments").hidden = intense.length > 0;

  const flagged = [
    ...recording.alerts.map((alert) => [alert.start, element("span.wide.alarm", `⚠ ${describeAlert(alert)}, until ${clock(alert.end, 1)}`)]),
    ...recording.marks.map((time) => [time, element("span.wide.mark-key", "marked")]),
  ].sort((a, b) => a[0] - b[0]);
  refill(byId("flagged"), flagged.map(([time, what], index) => row(`flag-${index}`, time, undefined, what)));
  byId("flagged-card").hidden = flagged.length === 0;

  const hasText = recording.turns.some((turn) => turn.text);
  refill(byId("transcript"), hasText ? recording.turns.map((turn) => turnRow(turn, element("span.words", turn.text))) : []);
  byId("transcript-card").hidden = !hasText;
}
