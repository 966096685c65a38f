// The browser's microphone as a session on the server.

import { openSocket } from "./endpoints.js";

const MAX_UNSENT_S = 10;
// Runs on the audio thread, and posts 16-bit samples in blocks of about 40 ms.
const WORKLET = `registerProcessor("blocks", class extends AudioWorkletProcessor {
  block = new Int16Array(Math.round(sampleRate / 25));
  filled = 0;
  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.round(32767 * Math.max(-1, Math.min(sample, 1)));
      if (this.filled < this.block.length) continue;
      this.port.postMessage(this.block);
      this.filled = 0;
    }
    return true;
  }
});`;
const REFUSALS = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address bar, and try again.",
  NotFoundError: "The browser found no microphone.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

// Sends the microphone until `signal` aborts, and then resolves. Any other end rejects, with a message to show.
export async function sendMicrophone(signal, onSession) {
  if (!navigator.mediaDevices) throw new Error("A browser shares its microphone only with https pages and localhost.");
  // These three would change the loudness and timbre that the model listens to.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const context = new AudioContext();
  let tracks = [];
  const release = () => tracks.forEach((track) => track.stop());
  try {
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    tracks = stream.getTracks();
    await context.audioWorklet.addModule(URL.createObjectURL(new Blob([WORKLET], { type: "text/javascript" })));
    if (signal.aborted) return;
    signal.addEventListener("abort", release);
    const blocks = new AudioWorkletNode(context, "blocks", {
      numberOfOutputs: 0,
      channelCount: 1,
      channelCountMode: "explicit",
    });
    context.createMediaStreamSource(stream).connect(blocks);
    await sendBlocks(blocks.port, context.sampleRate, tracks[0], signal, onSession);
  } catch (error) {
    throw new Error(REFUSALS[error.name] ?? error.message);
  } finally {
    release();
    context.close();
  }
}

function sendBlocks(port, rate, track, signal, onSession) {
  const socket = openSocket("v1/stream", { sample_rate: rate, encoding: "s16le", source: "microphone", meter: true });
  const early = [];
  let problem = null;
  const send = (data) => (socket.readyState === WebSocket.CONNECTING ? early.push(data) : socket.send(data));
  const finish = (reason) => {
    if (!port.onmessage) return;
    [port.onmessage, problem] = [null, reason];
    send(JSON.stringify({ type: "end" }));
  };
  port.onmessage = ({ data }) => {
    send(data);
    if (socket.bufferedAmount < MAX_UNSENT_S * 2 * rate) return;
    finish("the connection is too slow");
    socket.close();
  };
  track.onended = () => finish("it was unplugged or taken away");
  signal.addEventListener("abort", () => finish(null));
  socket.onopen = () => early.splice(0).forEach(send);
  socket.addEventListener("message", ({ data }) => onSession(JSON.parse(data).session), { once: true });
  return new Promise((resolve, reject) => {
    socket.onclose = ({ reason }) => {
      port.onmessage = null;
      if (signal.aborted) resolve();
      else
        reject(new Error(`The microphone stopped: ${problem ?? (reason || "the connection to the server was lost")}.`));
    };
  });
}
