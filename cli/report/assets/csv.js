// The corrected utterances as a CSV, with the columns and conventions of `--output FILE.csv`.

import { element } from "../../web/shared/dom.js";

const COLUMNS = {
  session: (turn, recording) => recording.id,
  source: (turn, recording) => recording.source,
  utterance: (turn) => turn.utterance,
  start: (turn) => turn.start,
  end: (turn) => turn.end,
  speaker: (turn) => turn.speaker.id,
  speaker_name: (turn) => turn.speaker.name,
  channel: (turn) => turn.channel,
  emotion: (turn) => turn.emotion,
  model_emotion: (turn) => turn.modelEmotion,
  corrected: (turn) => Number(turn.corrected),
  text: (turn) => turn.text,
};

function csvCell(value) {
  if (typeof value !== "string") return typeof value === "number" ? value : "";
  // A leading apostrophe keeps a spreadsheet from running the text as a formula.
  const text = value.replace(/[\p{Cc}\u2028\u2029]/gu, " ").replace(/^(?=\s*[=+\-@])/, "'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function downloadCsv(recordings) {
  const turns = recordings.flatMap((recording) => recording.turns);
  const keysOf = (field) => [...new Set(turns.flatMap((turn) => Object.keys(turn[field])))];
  const columns = [
    ...Object.entries(COLUMNS),
    ...keysOf("probabilities").map((label) => [`p_${label}`, (turn) => turn.probabilities[label]]),
    ...keysOf("dimensions").map((name) => [
      name in COLUMNS ? `dimension_${name}` : name,
      (turn) => turn.dimensions[name],
    ]),
  ];
  const rows = recordings.flatMap((recording) =>
    recording.turns.map((turn) => columns.map(([, cell]) => cell(turn, recording))),
  );
  const lines = [columns.map(([name]) => name), ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  // Without a byte order mark, Excel misreads accents.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  const stem = recordings.length === 1 ? stemOf(recordings[0].source) : "recordings";
  Object.assign(element("a"), { href, download: `${stem}-corrected.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const stemOf = (path) =>
  path
    .split(/[\\/]/)
    .at(-1)
    .replace(/\.[^.]*$/, "");
