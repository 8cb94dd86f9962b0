import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page, RowPath } from "../../src/api/types";
import { addPage, graft, newBranch, openPaths, Outline, PAGE_ROWS, pathOf, type Branch } from "../../src/pivot/tree";
import { seeded } from "./random";

function page(count: number, offset = 0): Page {
	const rows = Array.from({ length: Math.min(PAGE_ROWS, count - offset) }, (_, at) => {
		return { step: String(offset + at), kind: "group" as const, level: 0, label: "", count: 1, values: [] };
	});
	return { columns: [], total: [], child_count: count, offset, rows };
}

/** Grows a tree, and lists its paths in the order of its lines. */
function grow(random: (limit: number) => number, path: RowPath, lines: RowPath[]): Branch {
	const branch = newBranch(path, page(random(7)));
	for (let index = 0; index < branch.childCount; index++) {
		const child = [...path, String(index)];
		lines.push(child);
		if (path.length < 5 && random(3) === 0) branch.open.set(index, grow(random, child, lines));
	}
	return branch;
}

test("lines are numbered as a walk of the open rows would number them", () => {
	for (let seed = 1; seed <= 300; seed++) {
		const lines: RowPath[] = [];
		const outline = new Outline(grow(seeded(seed * 7919), [], lines));
		assert.equal(outline.count, lines.length);
		lines.forEach((path, number) => {
			const line = outline.line(number);
			assert.deepEqual(line && pathOf(line), path);
			assert.equal(outline.numberOf(path), number);
		});
		assert.equal(outline.line(lines.length), undefined);
	}
});

test("a row among millions has a line before it is fetched", () => {
	const root = newBranch([], page(50_000_000));
	assert.equal(new Outline(root).line(40_000_123)?.row, undefined);
	addPage(root, page(50_000_000, 40_000_000));
	assert.equal(new Outline(root).line(40_000_123)?.row?.step, "40000123");
});

test("a trail opens the rows above its end, on whatever page they are", () => {
	const root = newBranch([], page(1000));
	const levels = [
		{ index: 650, page: page(1000, 600) },
		{ index: 1, page: page(3) },
		{ index: 0, page: page(2) },
	];
	graft(root, { path: ["650", "1", "0"], levels });
	assert.deepEqual(openPaths(root), [["650", "1"]]);
	assert.equal(new Outline(root).numberOf(["650", "1", "0"]), 653);
	assert.equal(new Outline(root).count, 1005);
});
