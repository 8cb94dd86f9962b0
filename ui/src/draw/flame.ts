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

/** Programs are warm, each module in its own hue, and the kernel is cool. */
function fillOf({ palette }: Surface, { kind, label }: Box): string {
	if (kind === "group") return palette.line;
	const { module, name } = splitFrame(label);
	const hue = kind === "kernel" ? 245 : 25 + (hash(module) % 5) * 19;
	const shade = (hash(name) % 5) * 0.012;
	return palette.dark
		? `oklch(${0.43 + shade} 0.085 ${hue})`
		: `oklch(${0.83 + shade} ${kind === "kernel" ? 0.06 : 0.095} ${hue})`;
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
		context.globalAlpha = !found && (search || box.depth < zoomDepth) ? 0.45 : 1;
		context.fillStyle = found ? palette.accent : fillOf(surface, box);
		context.fillRect(left, top, wide - (wide > 3 ? dot : 0), BOX_PX - 1);
		context.globalAlpha = 1;
		context.fillStyle = found ? palette.surface : palette.text;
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
