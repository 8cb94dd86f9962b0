// A flame graph's boxes, placed from the server's depth-first list.
import type { FlameReply, RowPath } from "../api/types";

export interface Box {
	label: string;
	kind: FlameReply["kinds"][number];
	step: string | undefined;
	depth: number;
	/** The weight to the left of it. */
	left: number;
	total: number;
	self: number;
	parent: Box | null;
	children: Box[];
}

/** The first is the root. */
export function placeBoxes({ boxes, labels, kinds, steps, top_steps: topSteps }: FlameReply): Box[] {
	const above: Box[] = [];
	return boxes.depth.map((depth, at) => {
		const parent = above[depth - 1] ?? null;
		const before = parent?.children.at(-1);
		const name = boxes.label[at] ?? -1;
		const box: Box = {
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
