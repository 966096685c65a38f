// The page as a whole: which recording and utterance are shown, and the two tables.

const MOMENT_SPAN_S = 120;
const sessions = JSON.parse(byId("data").textContent);
const timeline = new Timeline(byId("timeline"), choose);
let session;

for (const each of sessions) {
  const speakers = new Map(Object.entries(each.speakers));
  each.speakers = [...speakers.values()];
  each.speakers.forEach((speaker, index) => (speaker.colour = SPEAKER_COLOURS[index % SPEAKER_COLOURS.length]));
  for (const turn of each.turns) turn.speaker = speakers.get(turn.speaker);
}

function openSession(index) {
  session = sessions[index];
  const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
  byId("source").textContent = session.source;
  byId("facts").textContent = [
    `${clock(session.start)}–${clock(session.end)}`,
    count(session.speakers.length, "speaker"),
    count(session.turns.length, "utterance"),
    session.dropped_s && `${session.dropped_s.toFixed(1)} s of audio lost`,
    !session.finished && "the log stops before the session finished",
    `model ${session.model}`,
  ].filter(Boolean).join(" · ");
  byId("silence").hidden = session.turns.length > 0;
  document.querySelector("main").hidden = session.turns.length === 0;
  if (session.turns.length === 0) return;
  const emotions = new Set([...session.labels, ...session.turns.map((turn) => turn.emotion)]);
  byId("legend").replaceChildren(...[...emotions].map((emotion) => labelled(emotion)));
  showShares();
  showMoments();
  timeline.open(session);
  choose(session.turns[session.moments[0] ?? 0]);
}

function showShares() {
  const speakers = session.speakers.map(({ name, seconds }) => [name, Object.entries(seconds)]);
  const everyone = new Map();
  for (const [emotion, seconds] of speakers.flatMap(([, parts]) => parts)) {
    everyone.set(emotion, (everyone.get(emotion) ?? 0) + seconds);
  }
  if (speakers.length > 1) speakers.unshift(["Everyone", [...everyone]]);
  const sum = (parts) => parts.reduce((total, [, seconds]) => total + seconds, 0) || 1e-9;
  byId("shares").replaceChildren(...speakers.map(([name, parts]) => {
    const shares = parts.map(([emotion, seconds]) => [emotion, seconds / sum(parts)]).sort((a, b) => b[1] - a[1]);
    const captions = shares.map(([emotion, share]) => labelled(emotion, `${emotion} ${percent(share)}`, "small"));
    const talk = `${clock(sum(parts))} · ${percent(sum(parts) / sum([...everyone]))}`;
    return row([name, talk, element("div", stack(shares), ...captions)]);
  }));
}

function showMoments() {
  const rows = session.moments.map((index) => {
    const turn = session.turns[index];
    const button = element("button", clock(turn.start, 1));
    button.onclick = () => choose(turn, MOMENT_SPAN_S);
    const { arousal, valence } = turn.dimensions;
    const confidence = turn.confidence === null ? "" : percent(turn.confidence);
    return row([button, turn.speaker.name, labelled(turn.emotion), confidence, signed(arousal), signed(valence)]);
  });
  const heading = row(["time", "speaker", "emotion", "confidence", "arousal", "valence"], "th");
  byId("moments").replaceChildren(rows.length ? heading : row(["Every utterance was neutral or uncertain."]), ...rows);
}

function choose(turn, span) {
  timeline.mark(turn, span);
  showUtterance(turn);
  byId("previous").disabled = turn === session.turns[0];
  byId("next").disabled = turn === session.turns.at(-1);
}

function step(by) {
  const turn = session.turns[session.turns.indexOf(timeline.chosen) + by];
  if (turn) choose(turn);
}

function redraw() {
  if (session.turns.length === 0) return;
  timeline.draw();
  showUtterance(timeline.chosen);
}

for (const [index, each] of sessions.entries()) byId("sessions").append(new Option(each.source, index));
byId("sessions").hidden = sessions.length < 2;
byId("sessions").onchange = (event) => openSession(event.target.value);
byId("zoom-in").onclick = () => timeline.zoom(1 / 3);
byId("zoom-out").onclick = () => timeline.zoom(3);
byId("zoom-all").onclick = () => timeline.show(session.start, timeline.length);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
document.onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && !event.altKey && !event.metaKey && event.target !== byId("sessions")) step(by);
};
window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
openSession(0);
