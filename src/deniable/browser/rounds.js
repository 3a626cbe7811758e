// Calendar rounds, in UTC. An app with a bundle loads this at every launch, so it imports nothing.

export const DAY_MS = 86_400_000;
export const MOST_IN_A_YEAR = new Map(Object.entries({ daily: 366, weekly: 53, monthly: 12 }));

/** As in 2027-01-18, 2027-W03 or 2027-01. Names sort as their rounds do. */
export function roundAt(kind, time) {
  const date = new Date(time);
  if (kind !== "weekly") return date.toISOString().slice(0, kind === "daily" ? 10 : 7);
  const thursday = time + (3 - ((date.getUTCDay() + 6) % 7)) * DAY_MS; // Its year is the ISO week's.
  const year = new Date(thursday).getUTCFullYear();
  const week = 1 + Math.floor((thursday - Date.UTC(year)) / (7 * DAY_MS));
  return `${year}-W${String(week).padStart(2, "0")}`;
}
