// How an estimate, a speaker and shares of speech time are shown.
//
// A turn is an utterance: {start, end, speaker, emotion, probabilities, dimensions, trace, text}.
// `trace` has [time, arousal, valence] for each update, and `speaker` is {id, name, colour}.

import { NO_SPEECH, emotionColour } from "./colours.js";
import { element, styled } from "./dom.js";
import { listed, percent, signed, stretch } from "./format.js";

export const nameOf = (speaker) => speaker.name || speaker.id;

// A model without labels gives dimensions alone, and a segment without speech gives nothing.
export const labelOf = (turn) => turn.emotion ?? (Object.keys(turn.dimensions).length ? "speech" : NO_SPEECH);

// The label with its own probability, which need not be the highest.
export function verdictOf(turn) {
  const label = labelOf(turn);
  if (turn.corrected) return `${label} (corrected)`;
  return Object.hasOwn(turn.probabilities, label) ? `${label} ${percent(turn.probabilities[label])}` : label;
}

export const describeTurn = (turn) => listed(stretch(turn.start, turn.end, 1), nameOf(turn.speaker), verdictOf(turn));
export const describeAlert = ({ speaker, rule }) => `${nameOf(speaker)} keeps sounding ${rule.replace(/:[\d.]+$/, "")}`;
export const describeDimensions = (turn) =>
  listed(...Object.entries(turn.dimensions).map(([name, value]) => `${name} ${signed(value)}`));

export function emotionTag(emotion, text = emotion) {
  return styled(element("span.emotion", text), { "--colour": emotionColour(emotion) });
}

export function speakerTag(speaker) {
  return styled(element("span.speaker", element("bdi", nameOf(speaker))), { "--colour": speaker.colour });
}

// A bar of [emotion, share] parts.
export function stack(shares) {
  const part = ([emotion, share]) =>
    styled(element("i"), { width: `${100 * share}%`, background: emotionColour(emotion) });
  return element("span.stack", ...shares.map(part));
}

// One label's name, bar and percentage. A label that the model lacks has no share.
export function labelRow(label, share, tag = "div") {
  const known = share !== undefined;
  return element(
    `${tag}.label-row`,
    element("span", label),
    stack(known ? [[label, share]] : []),
    element("span", known && percent(share)),
  );
}

// The seconds of speech in the turns, and [emotion, share] with the largest first.
export function sharesOf(turns) {
  const seconds = new Map();
  let total = 0;
  for (const turn of turns) {
    const label = labelOf(turn),
      length = turn.end - turn.start;
    if (label === NO_SPEECH || length <= 0) continue;
    seconds.set(label, (seconds.get(label) ?? 0) + length);
    total += length;
  }
  return { total, shares: [...seconds].map(([label, part]) => [label, part / total]).sort((a, b) => b[1] - a[1]) };
}
