// One speaker: their verdict while it is fresh, a turn that was chosen, or else their shares of the session.

import { emotionColour } from "../shared/colours.js";
import { clamp, element, shape, styled } from "../shared/dom.js";
import { clock, listed, percent, stretch } from "../shared/format.js";
import { describeDimensions, labelOf, labelRow, sharesOf, speakerTag, verdictOf } from "../shared/verdicts.js";

const PLANE_DOTS = 60,
  TRAIL_POINTS = 12;

export function fillSpeakerCard(card, session, speaker, chosen) {
  const isChosen = chosen?.speaker === speaker;
  const turn = isChosen ? chosen : session.latest(speaker);
  const state = isChosen ? "chosen" : session.freshness(turn);
  const alerts = session.raised.filter((alert) => alert.speaker === speaker);
  const silence = session.running && `silent for ${clock(Math.max(session.now - turn.end, 0))}`;
  const when = { chosen: `at ${stretch(turn.start, turn.end, 1)}`, speaking: "speaking", recent: "" }[state] ?? silence;
  const signature = JSON.stringify([
    session.id,
    speaker.id,
    speaker.name,
    speaker.settled,
    state,
    when,
    turn.end,
    turn.open,
    alerts.length,
  ]);
  if (card.signature === signature) return;
  card.signature = signature;
  card.className = `card speaker-card ${state}${alerts.length ? " alerted" : ""}`;
  styled(card, {
    "--labels": session.labels.length,
    "--verdict": state === "gone" ? "var(--line)" : emotionColour(labelOf(turn)),
  });
  const [headline, detail, rows, dots] = state === "gone" ? summary(session, speaker) : estimate(turn);
  card.replaceChildren(
    element("div.bar", element("h3", speakerTag(speaker)), element("small.when.muted", when)),
    element(
      "div.estimate",
      element("p.verdict", headline),
      element("small.detail.muted", detail),
      element("div.labels", ...rows.map(([label, share]) => labelRow(label, share))),
      dots.length > 0 && plane(dots),
    ),
    element("small.muted", listed(turn.text && isChosen && `“${turn.text}”`, settledness(speaker))),
  );
}

function estimate(turn) {
  const colour = emotionColour(labelOf(turn)),
    { arousal, valence } = turn.dimensions;
  const trail = turn.open ? turn.trace.slice(-TRAIL_POINTS, -1).map(([, ...point]) => [...point, colour, 2]) : [];
  const dots = [...trail, [arousal, valence, colour, 6]].filter(onPlane);
  return [verdictOf(turn), describeDimensions(turn), Object.entries(turn.probabilities), dots];
}

function summary(session, speaker) {
  const turns = session.turns.filter((turn) => turn.speaker === speaker);
  const { total, shares } = sharesOf(turns);
  const dots = turns
    .slice(-PLANE_DOTS)
    .map((turn) => [turn.dimensions.arousal, turn.dimensions.valence, emotionColour(labelOf(turn)), 3]);
  const rows = new Map([...session.labels.map((label) => [label, 0]), ...shares]);
  return [`${clock(total)} of speech`, "shares of that time", [...rows], dots.filter(onPlane)];
}

const onPlane = ([arousal, valence]) => typeof arousal === "number" && typeof valence === "number";

// Dots of [arousal, valence, colour, radius].
function plane(dots) {
  const at = (value) => 50 + 44 * clamp(value, -1, 1);
  return shape(
    "svg",
    { class: "plane", viewBox: "0 0 100 100", role: "img", "aria-label": "Arousal against valence" },
    shape("path", { d: "M50 0V100M0 50H100" }),
    shape("text", { x: 52, y: 9 }, "arousal"),
    shape("text", { x: 98, y: 59, "text-anchor": "end" }, "valence"),
    ...dots.map(([arousal, valence, fill, r]) => shape("circle", { cx: at(valence), cy: at(-arousal), r, fill })),
  );
}

function settledness({ settled }) {
  if (settled === undefined) return "";
  return `${settled < 0.5 ? "still learning their usual voice" : "usual voice"}: ${percent(settled)} settled`;
}
