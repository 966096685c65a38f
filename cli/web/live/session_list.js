// Every session with its speakers' verdicts, and the banner of raised alerts.

import { element, refillIfChanged } from "../shared/dom.js";
import { clock, listed } from "../shared/format.js";
import { describeAlert, emotionTag, labelOf, nameOf, verdictOf } from "../shared/verdicts.js";

const BANNER_ALERTS = 3,
  QUIET_AFTER_S = 20;

export const linkTo = (id) => `#${encodeURIComponent(id)}`;

export function stateOf(session) {
  if (!session.running) return "finished";
  const trouble = { no_signal: "no signal", device_lost: "microphone lost" }[session.status?.state];
  return trouble ?? (session.now - session.end > QUIET_AFTER_S ? "quiet" : "live");
}

// Rows keep their place and their link, so that neither a click nor the focus is lost as they change.
export function fillSessionList(list, sessions, shown) {
  const rows = (list.rows ??= new Map());
  for (const [id, row] of rows) if (!sessions.has(id) && rows.delete(id)) row.remove();
  for (const session of sessions.values()) {
    if (!rows.has(session.id)) {
      rows.set(session.id, Object.assign(element("a.session"), { href: linkTo(session.id) }));
      list.prepend(rows.get(session.id));
    }
    fillRow(rows.get(session.id), session, session === shown);
  }
}

function fillRow(row, session, current) {
  const alerted = session.raised.length > 0;
  const facts = listed(alerted ? "alert" : stateOf(session), clock(session.end));
  const speakers = session.speakers.map((speaker) => {
    const turn = session.latest(speaker),
      freshness = session.freshness(turn);
    return [nameOf(speaker), freshness, ...(freshness === "gone" ? [] : [labelOf(turn), verdictOf(turn)])];
  });
  refillIfChanged(row, [session.source, facts, speakers, current], () => {
    row.classList.toggle("alerted", alerted);
    row.classList.toggle("finished", !session.running);
    row.ariaCurrent = current;
    return [
      element("span.bar", element("b", session.source), element("small.muted", facts)),
      ...speakers.map(([name, freshness, label, verdict]) =>
        element(`small.voice.${freshness}`, element("bdi", name), label && emotionTag(label, verdict)),
      ),
    ];
  });
}

export function fillAlertBanner(banner, sessions) {
  const raised = [...sessions.values()].flatMap((session) =>
    session.raised.map((alert) => [session.id, describeAlert(alert), `${session.source}, since ${clock(alert.start)}`]),
  );
  refillIfChanged(banner, raised, () => [
    ...raised
      .slice(-BANNER_ALERTS)
      .map(([id, what, where]) =>
        Object.assign(element("a", element("b", `⚠ ${what}`), " ", element("span", where)), { href: linkTo(id) }),
      ),
    raised.length > BANNER_ALERTS &&
      element("p", `and ${raised.length - BANNER_ALERTS} more, red in the list of sessions`),
  ]);
  return raised.length;
}
