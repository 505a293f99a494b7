// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, thing, things = `${thing}s`) => `${number(value)} ${value === 1 ? thing : things}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);
export const metres = (value) => `${value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 })} m`;
export const moment = (time_ms) => new Date(time_ms).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const listed = (parts) => new Intl.ListFormat("en-GB").format(parts.filter(Boolean));

export function duration(seconds) {
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Empty for something that has no place. */
export const place = ({ x_m, y_m, floor }) =>
  Number.isFinite(x_m) ? `Floor ${floor} at ${x_m.toFixed(1)}, ${y_m.toFixed(1)}` : "";
