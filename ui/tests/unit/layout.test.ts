import assert from "node:assert/strict";
import { test } from "node:test";
import type { Column } from "../../src/api/types";
import { headingsOf, rearrange } from "../../src/pivot/layout";
import { seeded } from "./random";

const columns: Column[] = [
	{ name: "process", type: "text", about: "" },
	{ name: "module", type: "text", about: "" },
	{ name: "stack", type: "stack", about: "" },
	{ name: "size", type: "size", about: "" },
];

// process stack | module count | sum(size)
const layout = { group: ["process", "stack"], show: ["module", "count"], graphed: ["sum(size)"] };
const moved = (from: number | string, to: number) => headingsOf(rearrange(columns, layout, from, to)).join(" ");

test("a column groups left of the gold bar, and is aggregated right of it", () => {
	assert.equal(moved(3, 1), "process module stack |gold count |blue sum(size)");
	assert.equal(moved(6, 0), "size process stack |gold module count |blue");
	assert.equal(moved(0, 4), "stack |gold module process count |blue sum(size)");
	assert.equal(moved("max(size)", 7), "process stack |gold module count |blue sum(size) max(size)");
});

test("the count cannot group", () => {
	assert.equal(moved(4, 0), "process stack |gold count module |blue sum(size)");
});

test("a bar pushes the other along", () => {
	assert.equal(moved(5, 1), "process |gold |blue stack module count sum(size)");
	assert.equal(moved(2, 7), "process stack module size |gold count |blue");
});

test("no run of moves repeats a heading or loses the count", () => {
	const random = seeded(5);
	let current = layout;
	for (let step = 0; step < 2000; step++) {
		const count = headingsOf(current).length;
		current = rearrange(columns, current, random(count), random(count + 1));
		const headings = headingsOf(current);
		assert.equal(new Set(headings).size, 7);
		assert.ok(headings.includes("count") && !current.group.includes("count"));
	}
});
