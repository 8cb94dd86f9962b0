// The open part of a pivot table, as numbered lines. It holds only the pages of rows that have been fetched, and
// finds a line by walking the open rows, so its cost does not depend on how many rows there are.
import type { Page, PivotRow, RowPath, Trail } from "../api/types";

export const PAGE_ROWS = 200;

export interface Branch {
	path: RowPath;
	childCount: number;
	pages: Map<number, PivotRow[]>;
	/** The open children, by index. */
	open: Map<number, Branch>;
}

export interface Line {
	parent: Branch;
	index: number;
	/** Missing until its page has been fetched. */
	row: PivotRow | undefined;
	/** The branches from the root down to `parent`. */
	ancestors: Branch[];
}

export function addPage(branch: Branch, page: Page): Branch {
	branch.childCount = page.child_count;
	branch.pages.set(Math.floor(page.offset / PAGE_ROWS), page.rows);
	return branch;
}

export const newBranch = (path: RowPath, page: Page) =>
	addPage({ path, childCount: 0, pages: new Map(), open: new Map() }, page);

export const rowOf = (branch: Branch, index: number) =>
	branch.pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS];

export const samePath = (a: RowPath, b: RowPath) => a.length === b.length && a.every((step, at) => step === b[at]);

export const pathOf = ({ parent, row }: Line): RowPath => (row ? [...parent.path, row.step] : parent.path);

export const startsWith = (path: RowPath, prefix: RowPath) => prefix.every((step, at) => step === path[at]);

const openInOrder = (branch: Branch) => [...branch.open].sort(([a], [b]) => a - b);

/** Numbers the lines of a tree. It must be made again after the tree changes. */
export class Outline {
	private readonly sizes = new Map<Branch, number>();
	readonly count: number;

	constructor(readonly root: Branch) {
		this.count = this.size(root);
	}

	private size(branch: Branch): number {
		let size = this.sizes.get(branch);
		if (size !== undefined) return size;
		size = branch.childCount;
		for (const child of branch.open.values()) size += this.size(child);
		this.sizes.set(branch, size);
		return size;
	}

	line(number: number): Line | undefined {
		if (number < 0 || number >= this.count) return undefined;
		const ancestors = [this.root];
		for (let parent = this.root, index = number; ;) {
			const inside = openInOrder(parent).find(([at, child]) => {
				if (index <= at) return false;
				if (index <= at + this.size(child)) return true;
				index -= this.size(child);
				return false;
			});
			if (!inside) return { parent, index, row: rowOf(parent, index), ancestors };
			index -= inside[0] + 1;
			parent = inside[1];
			ancestors.push(parent);
		}
	}

	/** The line of the row with this path, or -1 if it is not in sight. */
	numberOf(path: RowPath): number {
		let number = -1;
		let parent: Branch | undefined = this.root;
		for (const step of path) {
			const index: number = parent ? indexOfStep(parent, step) : -1;
			if (!parent || index < 0) return -1;
			number += index + 1;
			for (const [at, child] of parent.open) if (at < index) number += this.size(child);
			parent = parent.open.get(index);
		}
		return number;
	}
}

function indexOfStep(branch: Branch, step: string): number {
	for (const [page, rows] of branch.pages) {
		const at = rows.findIndex((row) => row.step === step);
		if (at >= 0) return page * PAGE_ROWS + at;
	}
	return -1;
}

/** Opens the rows above the end of a trail. Returns the last row's place. */
export function graft(root: Branch, { path, levels }: Trail): Pick<Line, "parent" | "index"> | null {
	let place: Pick<Line, "parent" | "index"> | null = null;
	for (const [depth, { index, page }] of levels.slice(0, path.length).entries()) {
		const parent: Branch = place ? (place.parent.open.get(place.index) ?? newBranch(path.slice(0, depth), page)) : root;
		place?.parent.open.set(place.index, parent);
		place = { parent: addPage(parent, page), index };
	}
	return place;
}

/** The deepest open rows, which are enough to open them all again. */
export function openPaths(branch: Branch): RowPath[] {
	return [...branch.open.values()].flatMap((child) => (child.open.size ? openPaths(child) : [child.path]));
}
