// A badge for whoever spoke last. The address may narrow that with `session` and `speaker`.

import { emotionColour } from "../shared/colours.js";
import { byId, styled } from "../shared/dom.js";
import { labelOf, nameOf, verdictOf } from "../shared/verdicts.js";
import { pageOptions } from "./endpoints.js";
import { Feed } from "./feed.js";

const feed = new Feed({ session: pageOptions.get("session") });
const wanted = pageOptions.get("speaker")?.trim().toLowerCase();

// Of two who talk at once, the one who began keeps the badge, which would otherwise flicker.
function currentTurn(session) {
  return session.speakers
    .filter(({ id, name }) => !wanted || [id, name].some((each) => each?.toLowerCase() === wanted))
    .map((speaker) => session.latest(speaker))
    .filter((turn) => session.freshness(turn) !== "gone")
    .sort((a, b) => b.open - a.open || (a.open ? a.start - b.start : b.end - a.end))[0];
}

function redraw() {
  const session = feed.state === "connected" && [...feed.sessions.values()].findLast(currentTurn);
  const turn = session && currentTurn(session);
  byId("badge").className = turn ? session.freshness(turn) : "gone";
  if (!turn) return;
  const alerted = session.raised.some((alert) => alert.speaker === turn.speaker);
  byId("badge").classList.toggle("alerted", alerted);
  byId("name").textContent = `${alerted ? "⚠ " : ""}${nameOf(turn.speaker)}`;
  byId("verdict").textContent = verdictOf(turn);
  const { arousal } = turn.dimensions;
  byId("arousal").hidden = arousal === undefined;
  byId("meter").ariaValueNow = arousal;
  styled(byId("badge"), { "--verdict": emotionColour(labelOf(turn)), "--level": `${50 + 50 * arousal}%` });
}

setInterval(redraw, 100);
