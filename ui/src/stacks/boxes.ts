// A flame graph's boxes, placed from the server's depth-first list.
import type { FlameReply, RowPath } from "../api/types";
import { BOX_PX } from "../draw/flame";

export interface Box {
	/** In the depth-first list. */
	index: number;
	label: string;
	kind: FlameReply["kinds"][number];
	step: string | undefined;
	depth: number;
	/** The weight to the left of it. */
	left: number;
	total: number;
	self: number;
	/** In a comparison: from -1 for what went, to 1 for what came. */
	change?: number;
	parent: Box | null;
	children: Box[];
}

/** The first is the root. */
export function placeBoxes({
	boxes,
	labels,
	kinds,
	steps,
	top_steps: topSteps,
}: Omit<FlameReply, "type" | "matched">): Box[] {
	const above: Box[] = [];
	return boxes.depth.map((depth, at) => {
		const parent = above[depth - 1] ?? null;
		const before = parent?.children.at(-1);
		const name = boxes.label[at] ?? -1;
		const box: Box = {
			index: at,
			label: depth ? (labels[name] ?? "") : "All",
			kind: depth ? (kinds[name] ?? "user") : "group",
			step: depth ? (topSteps[at] ?? steps[name]) : undefined,
			depth,
			left: before ? before.left + before.total : (parent?.left ?? 0),
			total: boxes.total[at] ?? 0,
			self: boxes.self[at] ?? 0,
			parent,
			children: [],
		};
		parent?.children.push(box);
		above[depth] = box;
		return box;
	});
}

/** The same for a list in which each box has its own label. */
export function placeList({
	labels,
	kinds,
	depth,
	total,
}: Pick<FlameReply, "labels" | "kinds"> & Pick<FlameReply["boxes"], "depth" | "total">): Box[] {
	const boxes = { label: [...labels.keys()], depth, total, self: [] };
	return placeBoxes({ labels, kinds, steps: [], top_steps: {}, boxes });
}

/** A box with all that is below it, and its callers at the same width. */
export function zoomedTo(boxes: Box[], to: Box): Box[] {
	const overlaps = (box: Box) => box.left < to.left + to.total && box.left + box.total > to.left;
	return boxes
		.filter(overlaps)
		.map((box) => (box.depth < to.depth ? { ...box, left: 0, total: to.total } : { ...box, left: box.left - to.left }));
}

/** The box under the pointer, on a canvas that is scrolled by `offset`. */
export function boxAt(boxes: Box[], event: MouseEvent, offset: number): Box | undefined {
	const depth = Math.floor((event.offsetY + offset) / BOX_PX);
	const weight = (event.offsetX / (event.currentTarget as Element).clientWidth) * (boxes[0]?.total ?? 0);
	return boxes.find((box) => box.depth === depth && weight >= box.left && weight < box.left + box.total);
}

export function pathOfBox(box: Box): RowPath {
	const path = [];
	for (let at: Box | null = box; at?.step !== undefined; at = at.parent) path.push(at.step);
	return path.reverse();
}

export const boxOfPath = (root: Box | undefined, path: RowPath) =>
	path.reduce((box, step) => box?.children.find((child) => child.step === step), root);

export function hottestBelow(box: Box): Box {
	let at = box;
	while (at.children[0]) at = at.children[0];
	return at;
}
