import { formatDuration } from "../text/values";

/** A stretch of time that may be as long as weeks, in its two largest units. */
export function formatLength(ns: number): string {
	const seconds = Math.floor(ns / 1e9);
	const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86400)];
	if (days) return `${days} d ${hours % 24} h`;
	if (hours) return `${hours} h ${minutes % 60} min`;
	return minutes ? `${minutes} min ${seconds % 60} s` : formatDuration(ns);
}
