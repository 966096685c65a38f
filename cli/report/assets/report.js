// The page as a whole. The address says what is shown: "#2" is the second recording, and nothing the overview.

import { byId, element, onDrop, onKeys, onPick, refill } from "../../web/shared/dom.js";
import { clock, counted, listed } from "../../web/shared/format.js";
import { Timeline } from "../../web/shared/timeline.js";
import { downloadCsv } from "./csv.js";
import { Recording } from "./edits.js";
import { markInTranscript, showMoments, showTranscript } from "./moments.js";
import { cautionsOf, factsOf, showOverview } from "./overview.js";
import { Player } from "./player.js";
import { showSpeakers } from "./speakers.js";
import { labelChoices, showUtterance } from "./utterance_panel.js";

const NOT_SAVED = "This browser cannot store your edits, so a reload loses them. Download the CSV before you leave.";

const { sessions, keys, problems } = JSON.parse(byId("data").textContent);
const recordings = sessions.map((session, index) => {
  const namesakes = sessions.slice(0, index).filter((other) => other.source === session.source).length;
  const title = namesakes ? `${session.source} (${namesakes + 1})` : session.source;
  return Object.assign(new Recording(session, `${keys[index]}-${namesakes}`), { index, title });
});
const player = new Player(byId("audio"), showPlayback);
const timeline = new Timeline(byId("timeline"), { onChoose: chooseTurn, onSeek: seek });
// `afterPick` is what the reader asked to hear before there was any audio.
let recording, chosen, afterPick, lastPlayed;

function route() {
  recording = recordings.length === 1 ? recordings[0] : recordings[Number(location.hash.slice(1)) - 1];
  byId("recordings").value = recording ? recording.index + 1 : "";
  byId("overview-card").hidden = Boolean(recording);
  byId("silence").hidden = recording?.turns.length !== 0;
  byId("recording").hidden = !recording?.turns.length;
  player.open(recording);
  chosen = recording?.turns[0];
  if (chosen) timeline.open(recording);
  redraw();
}

function redraw() {
  const edits = recordings.reduce((sum, each) => sum + each.editCount, 0);
  byId("source").textContent = recording?.title ?? `${recordings.length} recordings`;
  byId("facts").textContent = recording ? listed(factsOf(recording), `model ${recording.model}`) : "";
  byId("edit-count").textContent = edits ? counted(edits, "edit") : "";
  byId("undo").hidden = !recording?.canUndo;
  byId("discard").hidden = !recording?.editCount;
  const cautions = [
    ...problems,
    ...(recording ? cautionsOf(recording) : []),
    recordings.some((each) => !each.saved) && NOT_SAVED,
  ];
  refill(
    byId("cautions"),
    cautions.map((caution) => caution && element("p.note", caution)),
  );
  showPlayback();
  if (!recording) return showOverview(recordings);
  if (!chosen) return;
  showSpeakers(recording, edit);
  showMoments(recording, goTo);
  showTranscript(recording, (time, turn) => timeline.goTo(time, turn));
  timeline.chosen = chosen;
  timeline.draw();
  showChosen();
}

function edit(change) {
  change();
  redraw();
}

function showChosen() {
  showUtterance(recording, chosen, labelChoices(recording, recordings), edit);
  markInTranscript(chosen);
}

// The panel always shows a turn, so a click beside them all leaves the last one chosen.
function chooseTurn(turn) {
  timeline.chosen = chosen = turn ?? chosen;
  showChosen();
  if (!turn) return;
  if (player.playing && !player.playingOn) player.play(turn.start, turn.end);
  else seek(turn.start);
}

function seek(time) {
  player.seek(time);
  lastPlayed = chosen;
  showPlayback();
}

function goTo(time, turn) {
  timeline.goTo(time, turn);
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function showPlayback() {
  const { time, playing, playingOn, source } = player;
  byId("hear").textContent = playing && !playingOn ? "■ Stop" : "▶ Hear it";
  byId("play-on").textContent = playingOn ? "■ Pause" : "▶ Play on";
  byId("position").textContent = source ? clock(time, 1) : "";
  byId("pick").textContent = source?.name ? `Audio: ${source.name}` : "Pick audio…";
  byId("pick").hidden = Boolean(source) && !source.name;
  if (!chosen) return;
  if (playingOn) follow(time);
  timeline.showCursor(time);
}

// Choose each turn as it begins, and page on when the cursor leaves the view, unless the reader has looked elsewhere.
function follow(time) {
  const { view } = timeline,
    turn = recording.turns.findLast(({ start }) => start <= time + 0.01);
  const leaves = time > view.to && timeline.cursorTime <= view.to && view.to < recording.end;
  if (leaves) view.moveTo(time - view.span / 10);
  const begins =
    turn && turn !== lastPlayed && time < turn.end && !byId("utterance").querySelector("input:focus, select:focus");
  if (begins) {
    timeline.chosen = chosen = lastPlayed = turn;
    showChosen();
  }
  if (leaves || begins) timeline.draw();
}

function withAudio(action) {
  if (player.source) return action();
  afterPick = action;
  byId("file").click();
}

function hear() {
  if (player.playing && !player.playingOn) player.pause();
  else withAudio(() => player.play(chosen.start, chosen.end));
}

function playOn() {
  if (player.playingOn) player.pause();
  else withAudio(() => player.play(player.time > recording.start && !player.audio.ended ? player.time : chosen.start));
}

async function takeAudio(files) {
  const action = afterPick;
  afterPick = null;
  const messages = await player.take(files, recordings);
  refill(
    byId("audio-notes"),
    messages.map((message) => element("p.note", message)),
  );
  if (messages.length) byId("audio-notes").scrollIntoView({ block: "nearest" });
  showPlayback();
  if (player.source && chosen) action?.();
}

function labelWithKey(index) {
  const label = labelChoices(recording, recordings)[index];
  if (label) edit(() => recording.setLabel(chosen, label));
}

byId("recordings").append(
  new Option("Overview", ""),
  ...recordings.map((each) => new Option(each.title, each.index + 1)),
);
byId("recordings").hidden = recordings.length < 2;
byId("recordings").onchange = ({ target }) => {
  location.hash = target.value;
  target.blur();
};
byId("download").onclick = () => downloadCsv(recordings);
byId("undo").onclick = () => edit(() => recording.undo());
byId("discard").onclick = () =>
  confirm(`Discard your ${counted(recording.editCount, "edit")} of ${recording.title}?`) &&
  edit(() => recording.discard());
byId("previous").onclick = () => timeline.step(-1);
byId("next").onclick = () => timeline.step(1);
byId("hear").onclick = hear;
byId("play-on").onclick = playOn;
byId("file").oncancel = () => (afterPick = null);
byId("graphs").open = byId("correct").open = matchMedia("(min-width: 1001px)").matches;
onPick(byId("pick"), byId("file"), takeAudio);
onDrop(takeAudio);
onKeys(
  {
    ...timeline.keys,
    " ": hear,
    h: hear,
    p: playOn,
    u: byId("undo").onclick,
    ...Object.fromEntries(Array.from({ length: 9 }, (_, index) => [index + 1, () => labelWithKey(index)])),
  },
  () => Boolean(chosen),
);
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
});
// Another tab on the same report must not undo this one's edits.
addEventListener("storage", () => edit(() => recordings.forEach((each) => each.load())));
route();
