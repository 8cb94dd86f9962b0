// The vertical axis of a chart.
import type { Surface } from "./Canvas";
import { plateText } from "./shapes";

const HEADROOM_PX = 7;

export const levelOf = ({ height, snap }: Pick<Surface, "height" | "snap">, part: number) =>
	snap(height - part * (height - Math.min(HEADROOM_PX, height / 12)));

/** An axis reaches from 0 to `top`, or from minus that if it is signed. */
export interface Axis {
	top: number;
	signed: boolean;
}

/** The part of the height at which a value lies. */
export const partOf = ({ top, signed }: Axis, value: number) => (signed ? (value / top + 1) / 2 : value / top);

const marks = (surface: Surface, signed = false) => (surface.height < 70 && !signed ? [1] : [0.5, 1]);

export function paintLevels(surface: Surface, signed = false) {
	surface.context.fillStyle = surface.palette.grid;
	for (const part of marks(surface, signed))
		surface.context.fillRect(0, levelOf(surface, part), surface.width, surface.dot);
}

export function paintLevelLabels(surface: Surface, { top, signed }: Axis, label: (value: number) => string) {
	for (const part of marks(surface, signed))
		plateText(surface, label(top * (signed ? 2 * part - 1 : part)), 6, levelOf(surface, part) + 1);
}
