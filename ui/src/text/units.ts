// Readings, whose unit comes with them instead of with their column.
import { readable } from "./names";
import { formatDuration, formatSize, formatValue } from "./values";

const rough = (amount: number) =>
	formatValue(Math.abs(amount) >= 100 ? Math.round(amount) : +amount.toPrecision(3), "real");

/** `prefixes` rise by thousands from that of `amount`. */
function metric(amount: number, prefixes: string[], unit: string): string {
	let [value, at] = [amount, 0];
	for (; Math.abs(value) >= 999.5 && at < prefixes.length - 1; at++) value /= 1000;
	return `${rough(value)} ${prefixes[at] ?? ""}${unit}`.trim();
}

const FROM_ONE = ["", "k", "M", "G", "T"];
const FROM_MICRO = ["µ", "m", "", "k"];
const watts = (amount: number) => metric(amount, FROM_MICRO, "W");

const formats = new Map<string, (amount: number) => string>([
	["bytes", formatSize],
	["bytes/s", (amount) => `${formatSize(amount)}/s`],
	["ns", formatDuration],
	["ns/s", (amount) => `${rough(amount / 1e7)}%`],
	["count", rough],
	["count/s", (amount) => (amount < 999.5 ? `${rough(amount)}/s` : metric(amount, FROM_ONE, "/s"))],
	["percent", (amount) => `${rough(amount)}%`],
	["Hz", (amount) => metric(amount, FROM_ONE, "Hz")],
	["uJ", (amount) => metric(amount, FROM_MICRO, "J")],
	["uJ/s", watts],
	["uW", watts],
	["millicelsius", (amount) => `${rough(amount / 1000)} °C`],
]);

export const formatReading = (amount: number, unit: string) =>
	formats.get(unit)?.(amount) ?? `${rough(amount)} ${readable(unit)}`;
