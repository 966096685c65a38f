"use strict";
// Colours, text and canvases. Names from a log only ever become text nodes.

const EMOTION_COLOURS = new Map(Object.entries({
  angry: "#d6403a", disgusted: "#3d9a5b", fearful: "#a364d4", happy: "#eab122",
  neutral: "#8b98a7", sad: "#3b7fdb", uncertain: "#b9b2a466",
}));
const SPEAKER_COLOURS = ["#12919b", "#e0732d", "#c2499a", "#7a8f1f", "#6a6be0", "#96684a"];

const byId = (id) => document.getElementById(id);
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (value) => (value === undefined ? "" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function emotionColour(emotion) {
  // The golden angle keeps a custom model's labels apart.
  if (!EMOTION_COLOURS.has(emotion)) EMOTION_COLOURS.set(emotion, `hsl(${EMOTION_COLOURS.size * 137.5} 55% 52%)`);
  return EMOTION_COLOURS.get(emotion);
}

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const row = (cells, tag = "td") => element("tr", ...cells.map((cell) => element(tag, cell)));

function labelled(emotion, text = emotion, tag = "span") {
  const swatch = element("i");
  swatch.className = "swatch";
  swatch.style.background = emotionColour(emotion);
  return element(tag, swatch, text);
}

// A bar of [emotion, share] parts.
function stack(shares) {
  const bar = element("div");
  bar.className = "stack";
  for (const [emotion, share] of shares) {
    const part = bar.appendChild(element("div"));
    part.style.width = `${100 * share}%`;
    part.style.background = emotionColour(emotion);
  }
  return bar;
}

// A cleared context that is sharp on any screen and measures in CSS pixels.
function surface(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  const scale = Math.min(window.devicePixelRatio, 16000 / height);
  canvas.width = width * scale;
  canvas.height = height * scale;
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return [context, width];
}

function fill(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}
