// The theme, and its colours as a canvas needs them.
import { computed, signal } from "@preact/signals";

export type Theme = "system" | "light" | "dark";

// A cookie, because other storage is tied to the port, which changes from run to run.
const saved = /\bwholetrace-theme=(light|dark)/.exec(document.cookie)?.[1];
const system = matchMedia("(prefers-color-scheme: dark)");
const systemDark = signal(system.matches);
system.addEventListener("change", () => (systemDark.value = system.matches));

export const theme = signal((saved ?? "system") as Theme);

export function setTheme(chosen: Theme) {
	document.cookie = `wholetrace-theme=${chosen}; path=/; max-age=34560000; samesite=strict`;
	theme.value = chosen;
}

const names = [
	"surface",
	"line",
	"grid",
	"text",
	"soft",
	"faint",
	"accent",
	"chosen",
	"before",
	"gold",
	"spot",
	"bad",
	"gap",
	"ink",
	"other",
] as const;
const states = ["running", "ready", "waiting"] as const;

export type Palette = Record<(typeof names)[number], string> & {
	dark: boolean;
	font: string;
	series: string[];
	states: Partial<Record<string, string>>;
};

export const palette = computed((): Palette => {
	const dark = theme.value === "system" ? systemDark.value : theme.value === "dark";
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	const style = getComputedStyle(document.documentElement);
	const read = (name: string) => style.getPropertyValue(`--${name}`).trim();
	const readAll = <K extends string>(keys: readonly K[]) =>
		Object.fromEntries(keys.map((key) => [key, read(key)])) as Record<K, string>;
	return {
		...readAll(names),
		dark,
		font: `11px ${read("font")}`,
		series: read("series").split(" "),
		states: readAll(states),
	};
});

// A name keeps its colour in every graph and at every zoom.
const slots = new Map<string, number>();

function slotOf(name: string): number {
	const slot = slots.get(name) ?? slots.size % palette.peek().series.length;
	slots.set(name, slot);
	return slot;
}

export const colourOf = (name: string) => palette.value.series[slotOf(name)] ?? "";

/** Colours for names that are drawn together, all different while there are enough. */
export function coloursOf(together: string[]): string[] {
	const { series } = palette.value;
	const taken = new Set<number>();
	return together.map((name) => {
		let slot = slotOf(name);
		while (taken.has(slot) && taken.size < series.length) slot = (slot + 1) % series.length;
		taken.add(slot);
		return series[slot] ?? "";
	});
}
