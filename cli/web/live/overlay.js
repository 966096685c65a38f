// A badge for whoever spoke last. The address may narrow that with `session` and `speaker`.

import { emotionColour } from "../shared/colours.js";
import { byId, styled } from "../shared/dom.js";
import { labelOf, nameOf, verdictOf } from "../shared/verdicts.js";
import { pageOptions } from "./endpoints.js";
import { Feed } from "./feed.js";

const feed = new Feed({ session: pageOptions.get("session") });
const wanted = pageOptions.get("speaker")?.trim().toLowerCase();

function redraw() {
  const session = [...feed.sessions.values()].findLast((each) => each.running);
  const speakers = session?.speakers.filter(({ id, name }) => !wanted || [id, name].some((each) => each?.toLowerCase() === wanted));
  // Of two who talk at once, the one who began keeps the badge, which would otherwise flicker.
  const [turn] = (speakers ?? []).map((speaker) => session.latest(speaker))
    .sort((a, b) => b.open - a.open || (a.open ? a.start - b.start : b.end - a.end));
  const freshness = turn && feed.state === "connected" ? session.freshness(turn) : "gone";
  byId("badge").className = freshness;
  if (freshness === "gone") return;
  const alerted = session.raised.some((alert) => alert.speaker === turn.speaker);
  byId("badge").classList.toggle("alerted", alerted);
  byId("name").textContent = `${alerted ? "⚠ " : ""}${nameOf(turn.speaker)}`;
  byId("verdict").textContent = verdictOf(turn);
  const arousal = freshness === "fading" ? -1 : turn.dimensions.arousal;
  byId("meter").hidden = turn.dimensions.arousal === undefined;
  byId("meter").ariaValueNow = arousal;
  styled(byId("badge"), { "--verdict": emotionColour(labelOf(turn)), "--level": `${50 + 50 * arousal}%` });
}

setInterval(redraw, 100);
