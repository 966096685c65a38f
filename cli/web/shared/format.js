// Numbers and times as text, and back.

export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value) => `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const listed = (...parts) => parts.filter(Boolean).join(" · ");

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export const stretch = (start, end, decimals = 0) => `${clock(start, decimals)}–${clock(end, decimals)}`;

// The seconds in "90", "1:30.5", "1:30,5" or "1:02:30"; otherwise null.
export function parseClock(text) {
  const time = text.trim().replace(",", ".").replace(/ ?s$/i, "");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(time)) return null;
  return time.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
}
