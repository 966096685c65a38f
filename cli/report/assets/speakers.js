// Each speaker's shares of speech time, and the controls that rename and merge them.

import { button, byId, element, refill } from "../../web/shared/dom.js";
import { clock, listed, percent } from "../../web/shared/format.js";
import { emotionTag, nameOf, sharesOf, speakerTag, stack } from "../../web/shared/verdicts.js";

export function shareBar(shares) {
  return element(
    "div.shares",
    stack(shares),
    element("div.legend", ...shares.map(([label, share]) => emotionTag(label, `${label} ${percent(share)}`))),
  );
}

export function showSpeakers(recording, edit) {
  const everyone = sharesOf(recording.turns),
    several = recording.speakers.length > 1;
  const row = (name, { total, shares }, controls) =>
    element(
      "li",
      element(
        "div.bar",
        element("b", name),
        element("span.muted", listed(clock(total), several && controls && percent(total / everyone.total || 0))),
        controls,
      ),
      shareBar(shares),
    );
  refill(byId("speakers"), [
    several && row("Everyone", everyone),
    ...recording.speakers.map((speaker) =>
      row(
        speakerTag(speaker),
        sharesOf(recording.turns.filter((turn) => turn.speaker === speaker)),
        speakerControls(recording, speaker, edit),
      ),
    ),
  ]);
}

function speakerControls(recording, speaker, edit) {
  const name = Object.assign(element("input"), {
    name: `name-${speaker.index}`,
    value: speaker.name ?? "",
    placeholder: `Name ${speaker.id}`,
    ariaLabel: `Name of ${speaker.id}`,
    autocomplete: "off",
    // Later, so that the focus has first moved to wherever Tab or a click takes it.
    onchange: () => setTimeout(edit, 0, () => recording.rename(speaker, name.value.trim())),
  });
  const others = recording.speakers.filter((other) => other !== speaker);
  const merge = Object.assign(
    element("select", new Option("Merge into…", ""), ...others.map((other) => new Option(nameOf(other), other.index))),
    {
      name: `merge-${speaker.index}`,
      ariaLabel: `Merge ${nameOf(speaker)} into`,
      onchange: () => edit(() => recording.merge(speaker, recording.everySpeaker[merge.value])),
    },
  );
  const separate = recording
    .mergedInto(speaker)
    .map((other) => button(`Separate ${other.id}`, () => edit(() => recording.merge(other, other))));
  return element("div.tools", ...separate, name, others.length > 0 && merge);
}
