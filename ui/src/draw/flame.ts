// Flame graphs, drawn from the top down.
import type { Box } from "../stacks/boxes";
import { contains, splitFrame } from "../text/names";
import type { Surface } from "./Canvas";
import { fitText } from "./shapes";

export const BOX_PX = 18;

export interface FlamePicture {
	boxes: Box[];
	offset: number;
	/** The depth of the box that is zoomed to; those above it are only context. */
	zoomDepth: number;
	search: string;
	chosen: Box | undefined;
}

function hash(text: string): number {
	let value = 7;
	for (let at = 0; at < Math.min(text.length, 64); at++) value = (value * 31 + text.charCodeAt(at)) >>> 0;
	return value;
}

const KERNEL_HUE = 250;
const GROWTH_HUE = 25;
const MODULE_HUES = [58, 92, 22, 145, 325, 185, 118];
const hues = new Map<string, number>();

/** Each module has a hue, the first ones warm, and the kernel is blue. The shade tells neighbours apart. */
function fillOf({ palette }: Surface, { kind, label, change }: Box): string {
	if (change !== undefined) {
		const lightness = (palette.dark ? 0.74 : 0.9) - Math.abs(change) * (palette.dark ? 0.06 : 0.16);
		return `oklch(${lightness} ${0.14 * Math.sqrt(Math.abs(change))} ${change > 0 ? GROWTH_HUE : KERNEL_HUE})`;
	}
	if (kind === "group") return palette.line;
	const { module, name } = splitFrame(label);
	if (kind === "user" && !hues.has(module)) hues.set(module, MODULE_HUES[hues.size % MODULE_HUES.length] ?? 0);
	const lightness = (palette.dark ? 0.7 : 0.82) + (hash(name) % 5) * 0.013;
	return `oklch(${lightness} 0.085 ${kind === "kernel" ? KERNEL_HUE : (hues.get(module) ?? 0)})`;
}

export function paintFlame(surface: Surface, { boxes, offset, zoomDepth, search, chosen }: FlamePicture) {
	const { context, width, height, snap, palette, dot } = surface;
	const scale = width / (boxes[0]?.total ?? 1);
	const extent = (box: Box) => {
		const left = snap(box.left * scale);
		return [left, snap(box.depth * BOX_PX - offset), snap((box.left + box.total) * scale) - left] as const;
	};
	for (const box of boxes) {
		const [left, top, wide] = extent(box);
		if (top + BOX_PX < 0 || top > height || !wide) continue;
		const found = search !== "" && box.depth > 0 && contains(box.label, search);
		const faded = !found && (search !== "" || box.depth < zoomDepth);
		context.globalAlpha = faded ? 0.3 : 1;
		context.fillStyle = found ? palette.spot : fillOf(surface, box);
		context.fillRect(left, top, wide - (wide > 3 ? dot : 0), BOX_PX - 1);
		context.globalAlpha = 1;
		context.fillStyle = found
			? palette.surface
			: faded || (box.kind === "group" && box.change === undefined)
				? palette.text
				: palette.ink;
		fitText(
			surface,
			box.kind === "group" ? box.label : splitFrame(box.label).name,
			left + 4,
			top + BOX_PX / 2,
			wide - 7,
		);
	}
	if (!chosen) return;
	const [left, top, wide] = extent(chosen);
	context.strokeStyle = palette.text;
	context.lineWidth = 1.5;
	context.strokeRect(left + 0.75, top + 0.75, Math.max(wide - 2, 1), BOX_PX - 2.5);
}
