// What is said of a recording as a whole, and the list of them all.

import { byId, element, refill } from "../../web/shared/dom.js";
import { clock, counted, listed, stretch } from "../../web/shared/format.js";
import { sharesOf, speakerTag } from "../../web/shared/verdicts.js";
import { shareBar } from "./speakers.js";

export function factsOf(recording) {
  const { start, end, speakers, turns } = recording;
  return listed(stretch(start, end), counted(speakers.length, "speaker"), counted(turns.length, "utterance"));
}

export function cautionsOf({ finished, missing, dropped_s, clipped_s, remark }) {
  return [
    !finished && "The log stops before the session finished, so its end is missing.",
    missing > 0 && `The log is incomplete: it lacks ${counted(missing, "utterance")}.`,
    dropped_s > 0 && `${dropped_s.toFixed(1)} s of audio were lost or damaged, and not analysed.`,
    clipped_s > 0 &&
      `${clipped_s.toFixed(1)} s of audio are clipped, which makes verdicts less reliable. Record with less gain.`,
    remark && `${remark[0].toUpperCase()}${remark.slice(1)}.`,
  ].filter(Boolean);
}

export function showOverview(recordings) {
  const { total, shares } = sharesOf(recordings.flatMap((recording) => recording.turns));
  const all = element(
    "li",
    element("div", element("b", "All recordings"), element("p.muted", `${clock(total)} of speech`)),
    shareBar(shares),
  );
  refill(byId("overview"), [
    all,
    ...recordings.map((recording) => {
      const { alerts, editCount, turns } = recording;
      return element(
        "li",
        element(
          "div",
          Object.assign(element("a", element("b", recording.title)), { href: `#${recording.index + 1}` }),
          alerts.length > 0 && element("span.alarm", ` ⚠ ${counted(alerts.length, "alert")}`),
          element("p.muted", listed(factsOf(recording), editCount && counted(editCount, "edit"))),
          element("div.legend", ...recording.speakers.map(speakerTag)),
        ),
        element(
          "div.column",
          turns.length ? shareBar(sharesOf(turns).shares) : element("p.muted", "No speech was found."),
          ...cautionsOf(recording).map((caution) => element("small.note", caution)),
        ),
      );
    }),
  ]);
}
