import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { keyName } from "../../src/commands/keys";
import { catalogue } from "../../src/commands/catalogue";
import { pasteable, readable } from "../../src/text/names";
import { shellPath, shellWord } from "../../src/text/shell";
import { formatCell, formatDuration, formatRange, formatTime, parseRange } from "../../src/text/values";
import { fit, length, scale } from "../../src/time/range";
import { seeded } from "./random";

const whole = { start: 0, end: 3_600_000_000_000 };

test("a name is one bounded line", () => {
	assert.equal(readable("a\nb\tc\x1b[0m\u202e"), "a\\nb\\tc\\x1b[0m\\u202e");
	assert.equal(readable("\u200f\u061c\x9b"), "\\u200f\\u061c\\x9b");
	assert.ok(readable("x".repeat(65536)).length < 1000);
});

test("a pasted name is whole, and is never a formula", () => {
	for (const name of ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '"=1+1"']) assert.equal(pasteable(name), `'${name}`);
	assert.equal(pasteable("a\t=1\n=2"), "a\\t=1\\n=2");
	assert.equal(pasteable("x".repeat(65536)).length, 65536);
});

test("a shell reads a word back as it was", () => {
	for (const word of ["plain", "it's", "$(id) `id` \\ * ;", "a\nb", "sum(size)"])
		assert.equal(execFileSync("sh", ["-c", `printf %s ${shellWord(word)}`], { encoding: "utf8" }), word);
});

test("a pasted word holds nothing that a terminal acts on, that hides its end, or that is an option", () => {
	const word = "a\x1b[201~\x03\r\t\u202e'\\'; id #\u009b";
	assert.match(shellWord(word), /^[ -~]+$/);
	assert.equal(execFileSync("bash", ["-c", `printf %s ${shellWord(word)}`], { encoding: "utf8" }), word);
	assert.equal(shellWord("a\\'b"), String.raw`'a'\\''\''b'`);
	assert.equal(shellWord("=ls"), "'=ls'");
	assert.equal(shellPath("-o.wtr"), "./-o.wtr");
});

test("amounts read well", () => {
	const durations = [0, 999, 1000, 999_600, 1_234_567, 7_200e9].map(formatDuration);
	assert.deepEqual(durations, ["0", "999 ns", "1 µs", "1 ms", "1.23 ms", "7,200 s"]);
	assert.deepEqual(
		[1_402_250_000, 12, null].map((ns) => formatCell(ns, "duration")),
		["1,402.250", "<0.001", "–"],
	);
	assert.equal(formatTime(1_500_000_000, 500_000_000), "1.5 s");
	assert.equal(formatTime(1_234_567_891, 1), "1.234 567 891 s");
});

test("a range reads back to the nanosecond", () => {
	const random = seeded(3);
	for (let round = 0; round < 2000; round++) {
		const start = random(3000) * 1e9 + (round % 2) * random(1e9);
		const range = { start, end: start + 1 + random(10 ** random(11)) };
		assert.deepEqual(parseRange(formatRange(range), whole), range);
	}
});

test("a typed range may have any case and spacing, and is refused with a reason", () => {
	assert.deepEqual(parseRange(" 200 MS .. 1.5 ", whole), { start: 2e8, end: 1.5e9 });
	assert.deepEqual(parseRange("..1m", whole), { start: 0, end: 6e10 });
	assert.throws(() => parseRange("soon..2s", whole), /“soon” is not a time/);
	assert.throws(() => parseRange("2s..1s", whole), /holds no time/);
	assert.throws(() => parseRange("2s", whole), /1\.5s\.\.2s/);
});

test("zooming stays in the trace, on whole nanoseconds, and can always come back out", () => {
	const random = seeded(9);
	let range = whole;
	for (let step = 0; step < 3000; step++) {
		range = fit(scale(range, random(3) ? 0.5 : 2.5, range.start + random(length(range))), whole);
		assert.ok(Number.isInteger(range.start) && range.start >= 0 && range.start < range.end && range.end <= whole.end);
	}
	for (let step = 0; step < 150; step++) range = fit(scale(range, 1.25, range.start), whole);
	assert.deepEqual(range, whole);
});

test("no key has two commands, and each can be pressed", () => {
	const keys = Object.values(catalogue).flatMap((command) => command.keys ?? []);
	assert.equal(new Set(keys).size, keys.length);
	for (const name of keys) {
		const key = name.replace(/^(Ctrl\+|Shift\+)+/, "");
		const held = { ctrlKey: name.includes("Ctrl+"), shiftKey: name.includes("Shift+"), metaKey: false, altKey: false };
		assert.equal(keyName({ ...held, key: key.length === 1 ? key.toLowerCase() : key }), name);
	}
});
