// The viewer on a real recording of examples/stall.c followed by examples/hot.c.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { build, launchBrowser, recordExamples, scratch, table, wholetrace, withViewer, type Viewer } from "./harness";

let browser: Browser;
let trace: string;
let duration: number;

before(async () => {
	trace = recordExamples();
	duration = Number(table(trace, "stats", "--where", "name = 'duration_ns'")[0]?.value);
	browser = await launchBrowser();
});
after(() => browser.close());

function viewerTest(name: string, use: (viewer: Viewer) => Promise<void>) {
	test(name, () => withViewer(browser, trace, use));
}

const rangeOf = async (viewer: Viewer) =>
	(await viewer.range()).split("..").map((end) => parseFloat(end) * 1e9) as [number, number];

/** Drags across the first graph, between fractions of its width. */
async function select(viewer: Viewer, from: number, to: number) {
	await viewer.drag(await viewer.point(viewer.graph(), from), await viewer.point(viewer.graph(), to));
}

/** The middle of the longest wait in draw_frame, as a fraction of the trace. */
function longestStall() {
	const [wait] = table(trace, "switches", "--where", "stack LIKE '%draw_frame%'", "--sort", "wait_ns", "--limit", "1");
	return (Number(wait?.switch_out_ns) + Number(wait?.wait_ns) / 2) / duration;
}

viewerTest("it opens on the answer", async (viewer) => {
	assert.equal((await viewer.names())[0], "hot");
	await viewer.row("high_cpu").waitFor();
	const findings = await viewer.page.getByRole("region", { name: "Where the time went" }).innerText();
	for (const name of ["high_cpu", "draw_frame", "save_settings"]) assert.ok(findings.includes(name), findings);
	await viewer.click(viewer.page.getByRole("region", { name: "Where the time went" }).getByText("draw_frame"));
	await viewer.row("draw_frame").waitFor();
	assert.match(await viewer.page.getByRole("region", { name: "Waker stack" }).innerText(), /save_settings/);
});

viewerTest("from the busy process in the graph to the guilty function and its callers", async (viewer) => {
	const { page } = viewer;
	const tips = [];
	for (const across of [0.75, 0.8, 0.85, 0.9]) {
		await page.mouse.move(...(await viewer.point(viewer.graph(), across)));
		tips.push(await page.getByRole("tooltip").innerText());
	}
	assert.match(tips.join(), /hot\s+\d+/);

	await select(viewer, 0.7, 0.95);
	const [start, end] = await rangeOf(viewer);
	assert.ok(Math.abs(start / duration - 0.7) < 0.01 && Math.abs(end / duration - 0.95) < 0.01);
	await viewer.press("Shift+H");
	assert.deepEqual(await viewer.names(), ["hot"]);
	await viewer.click(viewer.row("hot"));
	for (let presses = 0; presses < 20 && !(await viewer.cursor()).startsWith("high_cpu"); presses++)
		await viewer.press("ArrowRight");
	assert.match(await viewer.cursor(), /^high_cpu/);

	if (!(await viewer.heading("module").count())) {
		await viewer.press("c");
		await viewer.click(page.getByRole("group", { name: "Columns to add" }).getByRole("button", { name: "Module" }));
	}
	await viewer.drag(
		await viewer.point(viewer.heading("module"), 0.3),
		await viewer.point(viewer.heading("stack"), 0.1),
	);
	assert.match(await viewer.headings(), /^process module stack \|gold/);
	await viewer.click(viewer.row("hot"));
	await viewer.press("h");
	assert.match(await viewer.rows().nth(1).innerText(), /^hot\s+module/);
	assert.match(await viewer.cursor(), /^high_cpu/);

	await viewer.click(viewer.row("high_cpu"), { button: "right" });
	await viewer.click(page.getByRole("menuitem", { name: "Callers and callees" }));
	assert.deepEqual((await viewer.names("Callers")).slice(0, 2), ["high_cpu", "main"]);
	await viewer.row("main", "Callers").dblclick();
	await viewer.row("low_cpu", "Callees").waitFor();
	assert.deepEqual(
		(await viewer.names("Callees")).filter((name) => name?.endsWith("_cpu")),
		["high_cpu", "medium_cpu", "low_cpu"],
	);
});

viewerTest("from the stalled thread's lane to its blocking stack and its waker's stack", async (viewer) => {
	const { page } = viewer;
	await viewer.click(page.getByRole("tab", { name: "Waits" }));
	const [, y] = await viewer.point(
		page
			.locator(".lane-names")
			.first()
			.getByRole("button", { name: /^stall/ }),
		0.5,
	);
	const [x] = await viewer.point(viewer.graph(), longestStall());
	await page.mouse.move(x, y);
	assert.match(await page.getByRole("tooltip").innerText(), /Waiting\s+\d+ ms/);
	await page.mouse.click(x, y);
	const event = page.getByRole("complementary", { name: "Event" });
	assert.match(await event.getByRole("region", { name: "Stack", exact: true }).innerText(), /draw_frame/);
	assert.match(await event.getByRole("region", { name: "Waker stack" }).innerText(), /save_settings/);

	await viewer.press("Escape", "m", "/");
	await page.keyboard.type("draw_frame");
	await viewer.settle();
	await page.locator(".row.cursor", { hasText: "draw_frame" }).waitFor();
	await viewer.press("Escape", "h", "h");
	await page.keyboard.press("/");
	await page.keyboard.type("save_settings");
	await page.locator(".row.cursor", { hasText: "save_settings" }).waitFor();
});

viewerTest("the figures are those of wholetrace table for the same range", async (viewer) => {
	await select(viewer, longestStall(), 0.85);
	const range = await viewer.range();
	const cpu = table(trace, "samples", "--range", range, "--group", "process", "--show", "count, sum(weight_ns)")[0];
	const hot = await viewer.figures(viewer.row("hot"));
	assert.deepEqual([hot.count, hot["sum(weight_ns)"]], [String(cpu?.count), String(cpu?.["sum(weight_ns)"])]);
	const shown = (Number(cpu?.["sum(weight_ns)"]) / 1e6).toLocaleString("en-US", { minimumFractionDigits: 3 });
	assert.ok((await viewer.row("hot").innerText()).includes(shown));
	const [inside] = table(
		trace,
		"samples",
		"--range",
		range,
		"--where",
		"stack LIKE '%!main;hot!high_cpu%'",
		"--show",
		"count",
	);
	assert.equal((await viewer.figures(viewer.row("high_cpu"))).count, String(inside?.count));

	// Waits that cross the ends of the range are clipped.
	await viewer.press("g", "Shift+H");
	await viewer.click(viewer.heading("sum(ready_ns)"), { button: "right" });
	await viewer.click(viewer.page.getByRole("menuitemcheckbox", { name: "99th percentile" }));
	const [waits] = table(
		trace,
		"switches",
		"--range",
		range,
		"--where",
		"process = 'stall'",
		"--show",
		"sum(wait_ns), p99(ready_ns)",
	);
	const stall = await viewer.figures(viewer.row("stall"));
	for (const [term, value] of Object.entries(waits ?? assert.fail())) assert.equal(Number(stall[term]), value, term);

	const saved = await viewer.download(() => viewer.command("save as csv"));
	await viewer.command("copy as a wholetrace command");
	const env = { PATH: build };
	const printed = execFileSync("/bin/sh", ["-c", `${await viewer.clipboard()} --format csv`], {
		env,
		encoding: "utf8",
	});
	assert.ok(printed.includes("draw_frame"));
	assert.equal(readFileSync(saved, "utf8"), printed);
});

viewerTest("zoom, pan and undo, down to single events", async (viewer) => {
	const { page } = viewer;
	const whole = await viewer.range();
	await select(viewer, 0.6, 0.8);
	const selected = await viewer.range();
	await viewer.press("z");
	assert.equal(await viewer.range(), selected);
	const [start, end] = await rangeOf(viewer);
	await viewer.press("a");
	const panned = await rangeOf(viewer);
	assert.ok(panned[0] < start && Math.abs(panned[1] - panned[0] - (end - start)) < 2);
	await viewer.press("Control+z");
	assert.equal(await viewer.range(), selected);

	await page.mouse.move(...(await viewer.point(viewer.graph(), 0.5)));
	await page.keyboard.down("Control");
	for (let notch = 0; notch < 70; notch++) await page.mouse.wheel(0, -100);
	await page.keyboard.up("Control");
	await viewer.settle();
	const closest = await rangeOf(viewer);
	assert.ok(closest[1] - closest[0] < 100 && closest[0] > start && closest[1] < end, String(closest));
	await viewer.press("0");
	assert.equal(await viewer.range(), whole);
});

viewerTest("a row highlights its times, and the legend hides a series", async (viewer) => {
	const pictures = () => Promise.all([viewer.picture(viewer.graph(0)), viewer.picture(viewer.graph(1))]);
	const plain = await pictures();
	await viewer.click(viewer.row("medium_cpu"));
	(await pictures()).forEach((picture, at) => assert.notEqual(picture, plain[at]));
	await viewer.press("Escape");
	assert.deepEqual(await pictures(), plain);

	const entry = viewer.page.getByRole("group", { name: "Legend" }).getByRole("button", { name: /^hot/ });
	await viewer.click(entry);
	assert.equal(await entry.getAttribute("aria-pressed"), "false");
	assert.notEqual((await pictures())[0], plain[0]);
	await viewer.click(entry);
	assert.deepEqual(await pictures(), plain);
});

viewerTest("filtering to and out of rows, and the graph follows the bars", async (viewer) => {
	await viewer.click(viewer.row("high_cpu"));
	await viewer.press("x");
	assert.ok(!(await viewer.names()).includes("high_cpu"));
	await viewer.click(viewer.row("low_cpu"));
	await viewer.press("f");
	const [low] = table(trace, "samples", "--where", "stack LIKE '%!main;hot!low_cpu%'", "--show", "count");
	assert.equal((await viewer.figures(viewer.row("hot"))).count, String(low?.count));
	await viewer.press("u", "u");
	await viewer.row("high_cpu").waitFor();

	await viewer.press("c");
	const offer = viewer.page.getByRole("group", { name: "Columns to add" }).getByRole("button", { name: "Function" });
	await viewer.drag(await viewer.point(offer, 0.5), await viewer.point(viewer.heading("process"), 0.1));
	assert.match(await viewer.page.getByRole("group", { name: "Legend" }).innerText(), /^high_cpu\s+\d+%\s+medium_cpu/);
	await viewer.heading("count").focus();
	await viewer.press("Enter", "Enter", "1", "End");
	assert.match(await viewer.cursor(), /^high_cpu/);
	await viewer.heading("count").focus();
	await viewer.press("Shift+ArrowRight");
	assert.match(await viewer.headings(), /\|blue count/);
	assert.equal(await viewer.page.locator(".panel").first().locator("canvas").count(), 2);
});

viewerTest("the flame graph, the inverted tree and the source lines", async (viewer) => {
	const { page } = viewer;
	await viewer.press("i");
	assert.deepEqual((await viewer.names()).slice(0, 3), ["hot", "high_cpu", "main"]);
	await viewer.press("i", "2");
	await page.getByRole("textbox", { name: "Search" }).fill("MEDIUM_cpu");
	await viewer.settle();
	const [all, medium] = ["1", "stack LIKE '%medium_cpu%'"].map((where) =>
		Number(table(trace, "samples", "--where", where, "--show", "sum(weight_ns) as ns")[0]?.ns),
	);
	assert.equal(
		await page.locator(".search [role=status]").innerText(),
		`${((100 * Number(medium)) / Number(all)).toFixed(1)}%`,
	);
	await viewer.press("Enter", "Escape", "2", "Enter");
	await page.getByRole("button", { name: /Zoom out showing/ }).waitFor();
	await page.locator(".flame canvas").hover({ position: { x: 900, y: 6 * 18 + 9 } });
	assert.match(await page.getByRole("tooltip").innerText(), /^medium_cpu/);

	await viewer.press("4");
	assert.match(await page.locator(".source .hottest").innerText(), /WORKER\(medium_cpu, 250000\)/);
});

viewerTest("every graph and preset of every table can be shown", async (viewer) => {
	const { page } = viewer;
	await viewer.press("n");
	const explorer = page.getByRole("navigation", { name: "Graph explorer" });
	while (await explorer.locator("[aria-expanded=false]").count())
		await explorer.locator("[aria-expanded=false]").first().click();
	const cards = await explorer.locator(".card").all();
	for (const card of cards) await viewer.click(card);
	assert.equal(await page.locator(".panel").count(), cards.length);
	for (const title of ["Sampled", "Precise", "Processes", "Modules"]) {
		await viewer.click(explorer.getByRole("region", { name: title }).locator(".card").first());
		for (let preset = 0, count = 1; preset < count; preset++) {
			await viewer.press("p");
			count = await page.getByRole("menuitemcheckbox").count();
			await viewer.click(page.getByRole("menuitemcheckbox").nth(preset));
			assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
		}
	}
});

viewerTest("SQL follows the selection", async (viewer) => {
	const from = Math.round(duration / 1e6) - 900;
	await viewer.enter("Range", ` ${from} MS .. `);
	await viewer.press("5");
	const query = "SELECT function, count(*) FROM samples GROUP BY 1 ORDER BY 2 DESC, 1";
	await viewer.page.getByRole("textbox", { name: "SQL query" }).fill(query);
	await viewer.press("Control+Enter");
	assert.match(await viewer.page.getByRole("grid", { name: "Result" }).innerText(), /high_cpu/);
	const saved = await viewer.download(() => viewer.page.getByRole("button", { name: "CSV" }).click());
	assert.equal(
		readFileSync(saved, "utf8"),
		wholetrace("sql", trace, query, "--range", `${from}ms..`, "--format", "csv"),
	);
});

viewerTest("a reload and a saved file both keep the view", async (viewer) => {
	const { page } = viewer;
	await viewer.press("Shift+N", "F2");
	await page.keyboard.type("Mine");
	await viewer.press("Enter");
	await select(viewer, 0.6, 0.9);
	await viewer.click(viewer.row("medium_cpu"));
	await viewer.press("x", "h");
	const state = async () => [
		await viewer.range(),
		await viewer.rows().allInnerTexts(),
		await page.getByRole("tab", { selected: true }).allInnerTexts(),
	];
	const kept = await state();
	await page.reload();
	await viewer.settle();
	assert.deepEqual(await state(), kept);

	const text = readFileSync(await viewer.download(() => page.keyboard.press("Control+s")), "utf8");
	await viewer.command("reset built-in");
	assert.notDeepEqual(await state(), kept);
	const edited = join(scratch, "edited.json");
	writeFileSync(edited, `\ufeff${JSON.stringify(JSON.parse(text), null, 2).replaceAll("\n", "\r\n")}`);
	await viewer.openView(edited);
	assert.deepEqual(await state(), kept);
});

test("the startup view outlives the server, and leaves its times behind", async () => {
	const config = mkdtempSync(join(scratch, "config-"));
	const tabs = (viewer: Viewer) =>
		viewer.page.getByRole("tablist", { name: "Analysis tabs" }).getByRole("tab").allInnerTexts();
	const run = (use: (viewer: Viewer) => Promise<void>) => withViewer(browser, trace, use, { config });
	await run(async (viewer) => {
		await viewer.press("n", "w");
		await viewer.command("make startup");
	});
	await run(async (viewer) => {
		assert.deepEqual(await tabs(viewer), ["CPU", "Waits", "Analysis 3"]);
		assert.match(await viewer.range(), /^0s\.\./);
		await viewer.command("forget startup");
	});
	await run(async (viewer) => assert.deepEqual(await tabs(viewer), ["CPU", "Waits"]));
});

test("the theme follows the system until it is switched, and canvases have the screen's resolution", () => {
	const check = async (viewer: Viewer) => {
		const theme = () => viewer.page.locator("html").getAttribute("data-theme");
		assert.equal(await theme(), "dark");
		const dark = await viewer.picture(viewer.graph());
		await viewer.press("t");
		await viewer.page.reload();
		await viewer.settle();
		assert.equal(await theme(), "light");
		assert.notEqual(await viewer.picture(viewer.graph()), dark);
		assert.equal(await viewer.graph().evaluate((canvas: HTMLCanvasElement) => canvas.width / canvas.clientWidth), 2);
	};
	return withViewer(browser, trace, check, { colorScheme: "dark", deviceScaleFactor: 2 });
});
