// Plays a recording's audio: from the page if it is embedded, or from a file that the reader picks.

import { byId } from "../../web/shared/dom.js";
import { clock } from "../../web/shared/format.js";
import { stemOf } from "./csv.js";

// Containers and browsers disagree a little about a recording's length.
const LENGTH_SLACK_S = 1,
  LENGTH_SLACK = 0.01;

export function unpack(base64) {
  const text = atob(base64),
    bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export class Player {
  // By recording: {url, offset, name}. `offset` is the recording's time at the audio's start.
  #sources = new Map();
  #stopAt = Infinity;

  // `onChange` is called as the position or the state changes.
  constructor(audio, onChange) {
    this.audio = audio;
    const tick = () => {
      if (this.time >= this.#stopAt) this.pause();
      onChange();
    };
    const everyFrame = () => {
      tick();
      if (!audio.paused) this.frame = requestAnimationFrame(everyFrame);
    };
    audio.onplay = () => {
      cancelAnimationFrame(this.frame);
      everyFrame();
    };
    // A hidden tab gets no frames.
    audio.ontimeupdate = audio.onpause = tick;
  }

  get source() {
    return this.#sources.get(this.recording);
  }
  get time() {
    return this.source ? this.audio.currentTime + this.source.offset : null;
  }
  get playing() {
    return !this.audio.paused;
  }
  get playingOn() {
    return this.playing && this.#stopAt === Infinity;
  }

  open(recording) {
    this.recording = recording;
    const embedded = recording && !this.source && byId(`audio-${recording.index}`);
    if (embedded) {
      const url = URL.createObjectURL(new Blob([unpack(embedded.textContent)], { type: "audio/ogg" }));
      this.#sources.set(recording, { url, offset: recording.start });
    }
    this.pause();
    if (this.source) this.audio.src = this.source.url;
  }

  // Give each file to the recording of its name; a lone file otherwise to the open one. Gives what to tell the reader.
  async take(files, recordings) {
    const messages = [],
      isNamed = (file) => (recording) => sameName(file.name, recording.source);
    for (const file of files) {
      const named = recordings.filter(isNamed(file)).sort((a, b) => (b === this.recording) - (a === this.recording));
      const candidates = named.length || files.length > 1 || !this.recording ? named : [this.recording];
      messages.push(
        candidates.length ? await this.#attach(file, candidates) : `No recording here is named like ${file.name}.`,
      );
    }
    this.open(this.recording);
    if (this.source) await opened(this.audio);
    return messages.filter(Boolean);
  }

  play(from, to = Infinity) {
    this.seek(from);
    this.#stopAt = to;
    // A pause before it starts rejects the promise, and is no fault.
    this.audio.play().catch(() => {});
  }

  seek(time) {
    if (this.source) this.audio.currentTime = Math.max(time - this.source.offset, 0);
  }

  pause() {
    this.audio.pause();
  }

  async #attach(file, candidates) {
    const url = URL.createObjectURL(file),
      probe = new Audio(url);
    await opened(probe);
    if (probe.error)
      return `This browser cannot play ${file.name}. Make the report with --embed-audio, which converts it.`;
    const excess = (recording) => {
      const length = recording.duration_s ?? recording.end;
      return (probe.duration - length) / (LENGTH_SLACK_S + LENGTH_SLACK * length);
    };
    const recording = candidates.find((each) => Math.abs(excess(each)) <= 1) ?? candidates[0];
    // A longer file of the same name is the whole of which a stretch was analysed.
    const longer =
      excess(recording) > 1 &&
      Number.isFinite(probe.duration) &&
      !recording.live &&
      !sameName(file.name, recording.source);
    if (excess(recording) < -1 || longer) {
      return `${file.name} lasts ${clock(probe.duration)} and ${recording.source} ${clock(recording.duration_s ?? recording.end)}: pick the recording that was analysed.`;
    }
    this.#sources.set(recording, { url, offset: 0, name: file.name });
  }
}

const opened = (audio) => new Promise((resolve) => (audio.onloadedmetadata = audio.onerror = resolve));
const sameName = (a, b) => stemOf(a).normalize().toLowerCase() === stemOf(b).normalize().toLowerCase();
