// The chosen utterance: its estimate, the controls that correct it, and its graphs.

import { UNCERTAIN } from "../../web/shared/colours.js";
import { byId, element, refill } from "../../web/shared/dom.js";
import { listed, stretch } from "../../web/shared/format.js";
import { describeDimensions, emotionTag, labelOf, labelRow, nameOf, verdictOf } from "../../web/shared/verdicts.js";
import { graphFigures } from "./graphs.js";

// The model's labels, then "uncertain", then the reader's own from any recording.
export function labelChoices(recording, recordings) {
  const own = recordings.flatMap((each) => Object.values(each.edits.labels)).sort();
  return [
    ...new Set([...recording.labels, ...Object.keys(recording.turns[0]?.probabilities ?? {}), UNCERTAIN, ...own]),
  ];
}

// `edit` runs a change and redraws.
export function showUtterance(recording, turn, labels, edit) {
  refill(byId("chosen"), [emotionTag(labelOf(turn), verdictOf(turn))]);
  byId("chosen-facts").textContent = listed(stretch(turn.start, turn.end, 1), nameOf(turn.speaker));
  byId("chosen-dimensions").textContent = describeDimensions(turn);
  byId("text").textContent = turn.text ?? "";
  byId("previous").ariaDisabled = turn === recording.turns[0];
  byId("next").ariaDisabled = turn === recording.turns.at(-1);

  refill(
    byId("labels"),
    labels.map((label, index) => {
      const row = labelRow(
        label,
        Object.hasOwn(turn.probabilities, label) ? turn.probabilities[label] : undefined,
        "button",
      );
      row.prepend(element("kbd", index < 9 ? String(index + 1) : ""));
      return Object.assign(row, {
        name: `label-${index}`,
        ariaPressed: label === turn.emotion,
        onclick: () => edit(() => recording.setLabel(turn, label)),
      });
    }),
  );
  byId("restore").hidden = !turn.corrected;
  byId("restore").textContent = `Back to the model's “${labelOf({ ...turn, emotion: turn.modelEmotion })}”`;
  byId("restore").onclick = () => edit(() => recording.setLabel(turn, turn.modelEmotion));
  byId("own-label").onchange = ({ target }) => {
    const typed = target.value.trim();
    target.value = "";
    target.blur();
    if (typed)
      edit(() =>
        recording.setLabel(turn, labels.find((label) => label.toLowerCase() === typed.toLowerCase()) ?? typed),
      );
  };
  refill(
    byId("said-by"),
    recording.speakers.map((speaker) => new Option(nameOf(speaker), speaker.index, false, speaker === turn.speaker)),
  );
  byId("said-by").onchange = ({ target }) => {
    // Or the next → would change the speaker again.
    target.blur();
    edit(() => recording.setSpeaker(turn, recording.everySpeaker[target.value]));
  };

  const measures = Object.entries(turn.measures);
  byId("graphs").hidden = measures.length === 0;
  byId("no-graphs").hidden = Boolean(turn.graphs);
  refill(byId("figures"), turn.graphs ? graphFigures(turn.graphs, turn.speaker.colour) : []);
  refill(
    byId("measures"),
    measures.map(([name, value]) =>
      element("div", element("dt", name.replaceAll("_", " ")), element("dd", String(value))),
    ),
  );
}
