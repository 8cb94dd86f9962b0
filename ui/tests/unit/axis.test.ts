import assert from "node:assert/strict";
import { test } from "node:test";
import type { SeriesReply } from "../../src/api/types";
import { partOf } from "../../src/draw/axis";
import { extentOf } from "../../src/draw/series";

const reply: SeriesReply = {
	from_ns: 0,
	step_ns: 1,
	count: 2,
	type: "real",
	spread: false,
	scale: 10,
	series: [],
	other: null,
};
const extent = (kind: "lines" | "areas", ...layers: number[][]) =>
	extentOf(
		reply,
		layers.map((values) => ({ colour: "", values })),
		kind,
		{ start: 0, end: 2 },
	);

test("an axis goes below zero only for values that do", () => {
	assert.deepEqual(extent("areas", [10, 20], [30, 0]), { top: 4, signed: false });
	assert.deepEqual(extent("areas", [-30, 20], [-20, 0], [40, 0]), { top: 5, signed: true });
	assert.deepEqual(extent("lines", [-30, 20], [-20, 0]), { top: 3, signed: true });
	assert.deepEqual(
		[-3, 0, 3].map((value) => partOf({ top: 3, signed: true }, value)),
		[0, 0.5, 1],
	);
});
