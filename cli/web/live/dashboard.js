// The page as a whole: which session is shown, the two ways to start one, and a redraw five times a second.

import { byId, element, onDrop, onKeys, onPick, refillIfChanged } from "../shared/dom.js";
import { clock, counted, listed } from "../shared/format.js";
import { Timeline } from "../shared/timeline.js";
import { Feed } from "./feed.js";
import { sendMicrophone } from "./microphone.js";
import { fillAlertBanner, fillSessionList, linkTo, stateOf } from "./session_list.js";
import { fillSpeakerCard } from "./speaker_card.js";
import { sendFile } from "./upload.js";

const REDRAW_MS = 200;
const CONNECTION_NOTES = {
  reconnecting: "The connection to the server is lost, so nothing here is up to date. Trying again…",
  refused: "The server no longer takes this link's token. Open the link that it printed when it started.",
};

const feed = new Feed();
const timeline = new Timeline(byId("timeline"), { onChoose: () => redraw() });
let shown = null,
  drawnRevision = null,
  microphone = null,
  uploads = Promise.resolve();

// None under "See all". Else the one that the address names; else the one in view, until it has finished and a newer one runs.
function sessionToShow() {
  if (location.hash === byId("wall").hash) return undefined;
  const sessions = [...feed.sessions.values()];
  const named = sessions.find((session) => linkTo(session.id) === location.hash);
  const current = feed.sessions.get(shown?.id);
  return (
    named ??
    (current?.running ? current : (sessions.findLast((session) => session.running) ?? current ?? sessions.at(-1)))
  );
}

function redraw() {
  const alerts = fillAlertBanner(byId("alerts"), feed.sessions);
  document.title = alerts ? `⚠ ${counted(alerts, "alert")} · tonegraph` : "tonegraph";
  if (document.hidden) return;
  const session = sessionToShow();
  document.body.dataset.connection = feed.state;
  refillIfChanged(byId("connection"), feed.state, () => [feed.state]);
  refillIfChanged(byId("connection-note"), feed.state, () => [CONNECTION_NOTES[feed.state]]);
  byId("welcome").hidden = feed.sessions.size > 0 || feed.state === "connecting";
  byId("shown").hidden = byId("wall").hidden = !session;
  byId("sessions").hidden = feed.sessions.size < (session ? 2 : 1);
  const running = [...feed.sessions.values()].filter((each) => each.running).length;
  byId("session-count").textContent = `${running} live of ${feed.sessions.size}`;
  fillSessionList(byId("session-list"), feed.sessions, session);
  if (session) showSession(session);
  shown = session;
}

function showSession(session) {
  if (session !== shown) timeline.open(session, session.id === shown?.id);
  else if (session.revision !== drawnRevision) timeline.draw();
  drawnRevision = session.revision;
  const { status, speakers } = session;
  refillIfChanged(byId("source"), session.source, () => [session.source]);
  byId("facts").textContent = listed(stateOf(session), clock(session.end), counted(speakers.length, "speaker"));
  byId("level").hidden = session.level === null;
  byId("level").value = session.level;
  const notes = [
    session.running && status?.message,
    session.clipping && "The input is clipping, which makes verdicts less reliable. Turn its gain down.",
    status?.dropped_s > 0 && `${status.dropped_s.toFixed(1)} s of audio were lost.`,
  ].filter(Boolean);
  refillIfChanged(byId("notes"), notes, () => notes.map((note) => element("p.note", note)));
  byId("silence").hidden = speakers.length > 0;
  byId("silence").textContent = session.running ? "Listening. Nobody has spoken yet." : "No speech was found.";
  const cards = byId("speakers");
  while (cards.children.length > speakers.length) cards.lastChild.remove();
  speakers.forEach((speaker, index) =>
    fillSpeakerCard(cards.children[index] ?? cards.appendChild(element("article")), session, speaker, timeline.chosen),
  );
}

function goToSession(id) {
  if (id) location.hash = linkTo(id);
}

async function toggleMicrophone() {
  if (microphone) return microphone.abort();
  const showState = (on) =>
    Object.assign(byId("microphone"), {
      ariaPressed: on,
      textContent: on ? "■ Stop the microphone" : "● Use my microphone",
    });
  microphone = new AbortController();
  byId("problems").replaceChildren();
  showState(true);
  await sendMicrophone(microphone.signal, goToSession).catch((error) => showProblem(error.message));
  microphone = null;
  showState(false);
}

// One at a time, so that a folder's worth does not fill the server.
function analyse(files) {
  byId("problems").replaceChildren();
  for (const file of files) {
    uploads = uploads.then(async () => {
      byId("progress").textContent = `Analysing ${file.name}…`;
      await sendFile(file, goToSession).catch((error) =>
        showProblem(`Could not analyse ${file.name}: ${error.message}`),
      );
      byId("progress").textContent = "";
    });
  }
}

function showProblem(message) {
  byId("problems").append(element("p.note", message));
}

byId("microphone").onclick = toggleMicrophone;
onPick(byId("pick"), byId("file"), analyse);
onDrop(analyse);
onKeys({ ...timeline.keys, Escape: () => timeline.follow() }, () => Boolean(shown));
addEventListener("hashchange", () => {
  redraw();
  scrollTo(0, 0);
});
setInterval(redraw, REDRAW_MS);
