// Past the fixed colours, hues step by the golden angle, which never repeats one.

export const UNCERTAIN = "uncertain";
export const NO_SPEECH = "no speech";

const EMOTION_COLOURS = new Map(
  Object.entries({
    angry: "#e0453f",
    disgusted: "#4c9f4a",
    fearful: "#a06be0",
    happy: "#eab31e",
    neutral: "#8fa0b0",
    sad: "#3f86e6",
    surprised: "#f2842f",
    calm: "#35b8a0",
    bored: "#b08968",
    speech: "#2fb7c4",
    [UNCERTAIN]: "#b9ae9470",
    [NO_SPEECH]: "#8fa0b030",
  }),
);
const SPEAKER_COLOURS = [
  "#12919b",
  "#e0732d",
  "#c2499a",
  "#7a8f1f",
  "#6a6be0",
  "#96684a",
  "#2fbf7f",
  "#c9a100",
  "#f08fa8",
  "#62b0f0",
  "#b02a3c",
  "#76808c",
];

export function emotionColour(emotion) {
  const key = emotion.toLowerCase();
  if (!EMOTION_COLOURS.has(key)) EMOTION_COLOURS.set(key, `hsl(${(EMOTION_COLOURS.size * 137.5 + 120) % 360} 60% 58%)`);
  return EMOTION_COLOURS.get(key);
}

export function speakerColour(index) {
  return SPEAKER_COLOURS[index] ?? `hsl(${(index * 137.508 + 30) % 360} 70% ${[42, 62, 52][index % 3]}%)`;
}
