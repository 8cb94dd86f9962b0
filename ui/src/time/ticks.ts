// Round numbers for axes.
import { length, type Range } from "./range";

/** The smallest of 1, 2 and 5 times a power of ten that is at least `least`. */
export function roundStep(least: number): number {
	const power = 10 ** Math.floor(Math.log10(least));
	return ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10) * power;
}

/** A round top for an axis that must hold `most`, or all but the sliver that the room above the top takes. */
export function roundTop(most: number): number {
	if (!(most > 0)) return 1;
	const power = 10 ** Math.floor(Math.log10(most));
	return ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((multiple) => multiple * power >= most * 0.98) ?? 10) * power;
}

const TICK_PX = 110;

export function timeTicks(range: Range, width: number): { step: number; times: number[] } {
	const step = Math.max(1, roundStep((length(range) * TICK_PX) / Math.max(width, 1)));
	const times = [];
	for (let time = Math.ceil(range.start / step) * step; time <= range.end; time += step) times.push(time);
	return { step, times };
}
