// The vertical axis of a chart.
import type { Surface } from "./Canvas";
import { plateText } from "./shapes";

const HEADROOM_PX = 7;

export const levelOf = ({ height, snap }: Pick<Surface, "height" | "snap">, part: number) =>
	snap(height - part * (height - Math.min(HEADROOM_PX, height / 12)));

const marks = (surface: Surface) => (surface.height < 70 ? [1] : [0.5, 1]);

export function paintLevels(surface: Surface) {
	surface.context.fillStyle = surface.palette.grid;
	for (const part of marks(surface)) surface.context.fillRect(0, levelOf(surface, part), surface.width, surface.dot);
}

/** `label` names the value at a part of the height. */
export function paintLevelLabels(surface: Surface, label: (part: number) => string) {
	for (const part of marks(surface)) plateText(surface, label(part), 6, levelOf(surface, part) + 1);
}
