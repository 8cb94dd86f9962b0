// The viewer on made-up traces: hostile names, damage, bad queries and views, and millions of rows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, program, scratch, simulate, table, withViewer, type Viewer } from "./harness";

const MARKUP = "<img src=x onerror=alert(1)>";
const ENDLESS = "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless";
const LONG = "L".repeat(65536);

const samples = (thread: number, count: number, stack: string) =>
	Array.from(
		{ length: count },
		(_, at) => `sample ${at * 10 + thread}ms cpu=0 thread=${thread} weight_ns=1ms stack="${stack}"`,
	);

const hostile = makeTrace(
	"<b>hostile.wtr",
	[
		`fact name=command value="${MARKUP}"`,
		`process pid=10 name="${MARKUP}" origin=existing`,
		String.raw`process pid=20 name="=cmd|'a\"\n\x09b\xe2" origin=existing`,
		`process pid=30 name="__proto__" origin=existing`,
		...[1, 2, 3].map((process) => `thread process=${process} tid=${process * 10} name="</script>" origin=existing`),
		...samples(2, 60, `app!main;app!${MARKUP}`),
		...samples(3, 20, "app!main"),
		...samples(4, 2, `app!${LONG}`),
		`mark 300ms text="${MARKUP}"`,
		"checkpoint 1s",
	].join("\n"),
);

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const alerts = async (viewer: Viewer) => (await viewer.page.getByRole("alert").allInnerTexts()).join("\n");

test("names are text in every view, on the clipboard and in CSV", () =>
	withViewer(browser, hostile, async (viewer) => {
		const { page } = viewer;
		assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), "<b>hostile.wtr");
		assert.equal(await viewer.rows().first().getByRole("rowheader").textContent(), `${MARKUP} `);

		const formula = viewer.rows().filter({ hasText: "=cmd" });
		const copied = await viewer.figures(formula);
		assert.equal(Object.values(copied)[0], String.raw`'=cmd|'a"\n\tb\xe2`);
		assert.equal(copied.count, "20");
		await viewer.press("f");
		assert.deepEqual((await viewer.names()).slice(1), ["main"]);
		assert.match(readFileSync(await viewer.download(() => viewer.command("save as csv")), "utf8"), /\n"'=cmd\|'a""\n/);
		await viewer.press("u");

		await viewer.click(viewer.row("__proto__"));
		await viewer.press("h", "Control+c");
		assert.ok((await viewer.clipboard()).includes(`app!${LONG}\t`));
		for (const key of ["2", "3", "4", "Shift+I", "Escape", "1", "5"]) {
			await viewer.press(key);
			await page.mouse.move(900, 400);
			await page.mouse.move(...(await viewer.point(page.locator("main"), 0.3, 0.15)));
			assert.equal(await page.locator("img, b b, body script").count(), 0);
			assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 1366);
			assert.equal(await alerts(viewer), "");
		}
	}));

test("no name turns the page's text around, or is taken for code in a query, a layout or a command", () => {
	const name = "x\u202e\x1b[201~' OR 1 --";
	const quoted = JSON.stringify(name).replace("\\u001b", "\\x1b");
	const events = [
		`process pid=10 name=${quoted} origin=existing`,
		`thread process=1 tid=10 name=${quoted} origin=existing`,
		...Array.from({ length: 300 }, (_, at) => `sample ${at * 10}ms cpu=0 thread=2 weight_ns=10ms stack=${quoted}`),
		`event 3s thread=2 provider=${quoted} name=${quoted} fields="{\\"constructor\\":\\"a\\",\\"order\\":7}"`,
		"checkpoint 3s",
	];
	const check = async (viewer: Viewer) => {
		const { page } = viewer;
		await viewer.click(page.getByRole("region", { name: "Findings" }).getByRole("button").first());
		assert.equal(await alerts(viewer), "");
		for (const key of ["h", "3", "4", "b", "y", "Escape", "Shift+I", "Escape", "1"]) {
			await viewer.press(key);
			assert.doesNotMatch(await page.content(), /\u202e|\[201~(?<!\\x1b\[201~)/u, key);
		}
		await viewer.command("copy as a wholetrace command");
		assert.match(await viewer.clipboard(), /^[ -~]+$/);
		const command = (await viewer.clipboard()).replace("wholetrace", program);
		assert.match(execFileSync("bash", ["-c", command], { encoding: "utf8" }), /OR 1/);

		await viewer.click(page.getByRole("tab", { name: "Events" }));
		await viewer.heading("constructor").waitFor();
		assert.doesNotMatch((await page.getByRole("treegrid").getAttribute("style")) ?? "", /function/);
		await viewer.press("5");
		await page.getByRole("textbox", { name: "SQL query" }).fill("SELECT 6 * ");
		await viewer.click(page.getByRole("button", { name: /^order/ }));
		await page.keyboard.type(" FROM events");
		await viewer.press("Control+Enter");
		await page.getByRole("gridcell", { name: "42" }).waitFor();
	};
	// Without switches, "why" is refused.
	return withViewer(browser, makeTrace(`${name}.wtr`, events.join("\n")), check, { refusals: true });
});

test("a bad query, condition or range gives a message, and the next good one works", () => {
	const check = async (viewer: Viewer) => {
		const { page } = viewer;
		await viewer.enter("SQL condition", "proces = 1");
		assert.match(await alerts(viewer), /proces/);
		await page.getByRole("textbox", { name: "SQL condition" }).fill(`pid = (${ENDLESS})`);
		await Promise.all([page.waitForRequest("**/api/series"), page.keyboard.press("Enter")]);
		await viewer.enter("SQL condition", "PID = 20");
		assert.equal(await alerts(viewer), "");
		assert.equal(await viewer.rows().filter({ hasText: "__proto__" }).count(), 0);

		await viewer.press("5");
		const run = async (query: string) => {
			await page.getByRole("textbox", { name: "SQL query" }).fill(query);
			await page.keyboard.press("Control+Enter");
		};
		for (const query of [
			"SELEC 1",
			"SELECT * FROM sample",
			`ATTACH '${scratch}/new.db' AS new`,
			"DELETE FROM samples",
		]) {
			await run(query);
			await viewer.settle();
			assert.notEqual(await alerts(viewer), "", query);
		}
		await Promise.all([page.waitForRequest("**/api/sql"), run(ENDLESS)]);
		await viewer.click(page.getByRole("button", { name: "Cancel" }));
		await run("SELECT count(*) AS n FROM samples");
		await page.getByRole("gridcell", { name: "82" }).waitFor();

		await viewer.enter("Range", "1s..soon");
		assert.match(await alerts(viewer), /“soon” is not a time/);
	};
	return withViewer(browser, hostile, check, { refusals: true });
});

test("a bad view file is refused with its reason, and the view stays", () =>
	withViewer(browser, hostile, async (viewer) => {
		const good = readFileSync(await viewer.download(() => viewer.page.keyboard.press("Control+s")), "utf8");
		const names = await viewer.names();
		const cases: [string, RegExp][] = [
			["\0\x01 not JSON", /not JSON/],
			["[".repeat(200_000), /not JSON/],
			['{"tabs": []}', /not a saved view/],
			['{"wholetrace_view": 2}', /another version/],
			[good.replace(/"height":\d+/, '"height":1e9'), /tabs\.0\.panels\.0\.height is wrong/],
			[" ".repeat(2 << 20), /at most 1 MiB/],
			[good.replace('"table":"marks"', '"table":"constructor"'), /without constructor, which this trace lacks/],
		];
		for (const [text, reason] of cases) {
			writeFileSync(join(scratch, "bad.json"), text);
			await viewer.openView(join(scratch, "bad.json"));
			assert.match(await alerts(viewer), reason);
			assert.deepEqual(await viewer.names(), names);
			await viewer.click(viewer.page.getByRole("button", { name: "Dismiss" }));
		}
	}));

test("a bad startup view gives way to the built-in one", () => {
	const config = mkdtempSync(join(scratch, "config-"));
	mkdirSync(join(config, "wholetrace"));
	writeFileSync(join(config, "wholetrace/startup-view.json"), '{"wholetrace_view": 1, "tabs": 7}');
	const check = async (viewer: Viewer) => {
		assert.match(await alerts(viewer), /startup view cannot be opened/);
		await viewer.row("main").waitFor();
	};
	return withViewer(browser, hostile, check, { config });
});

test("a damaged trace shows what is left, and says what is gone", () => {
	const trace = simulate("damaged.wtr", 600_000, 20, 50, 8);
	const bytes = readFileSync(trace);
	writeFileSync(trace, bytes.fill(0x55, bytes.length >> 1, (bytes.length >> 1) + 2000));
	return withViewer(browser, trace, async (viewer) => {
		assert.ok((await viewer.rows().count()) > 0);
		await viewer.click(viewer.page.locator(".warned", { hasText: "Trace information" }));
		assert.match(await viewer.page.getByRole("region", { name: "Losses" }).innerText(), /damaged[^]*How to mend it/);
	});
});

// A small trace loads before the page does, so the answers of a slow, a failed and a dead server are played to it.
test("the page shows progress, a failure to load, and a server that has gone", () => {
	const check = async ({ page }: Viewer) => {
		const status = { state: "loading", file: "big.wtr", message: "Reading the switches", progress: 0.4 };
		await page.route("**/api/status", (route) => route.fulfill({ json: status }));
		await page.reload();
		await page.getByText("Reading the switches").waitFor();
		assert.equal(await page.getByRole("progressbar").evaluate((bar: HTMLProgressElement) => bar.value), 0.4);
		Object.assign(status, { state: "failed", message: MARKUP });
		assert.equal(await page.getByRole("alert").textContent(), MARKUP);

		await page.unrouteAll();
		await page.reload();
		await page.getByRole("treegrid").waitFor();
		await page.route("**/api/*", (route) => route.abort());
		await page.keyboard.press("w");
		await page.getByText("The server does not answer").first().waitFor();
	};
	return withViewer(browser, hostile, check, { refusals: true });
});

test("a trace with nothing in it still opens", () =>
	withViewer(browser, makeTrace("empty.wtr", "checkpoint 1s"), async (viewer) => {
		await viewer.press("w", "h", "g", "2", "n", "Shift+I", "Escape", "5");
		assert.equal(await alerts(viewer), "");
		await viewer.page.getByRole("gridcell", { name: "duration_ns" }).waitFor();
	}));

test("millions of rows scroll to their end, a few at a time", () => {
	const trace = simulate("long.wtr", 6_000_000, 50, 100, 8);
	const count = Number(table(trace, "switches", "--show", "count")[0]?.count);
	assert.ok(count * 22 > 2 ** 25, "taller than an element can be");
	return withViewer(browser, trace, async (viewer) => {
		const { page } = viewer;
		await viewer.press("g");
		await viewer.drag(
			await viewer.point(viewer.heading("|gold"), 0.5),
			await viewer.point(viewer.heading("process"), 0.1),
		);
		const firstShown = async () => Number(await viewer.rows().first().getAttribute("aria-rowindex"));
		await viewer.press("1", "End");
		assert.equal(await page.locator(".row.cursor").getAttribute("aria-rowindex"), String(count));
		assert.ok((await viewer.rows().count()) < 40);
		const before = await firstShown();
		await page.mouse.move(...(await viewer.point(viewer.rows().nth(3), 0.1)));
		await page.mouse.wheel(0, -110);
		await viewer.settle();
		assert.equal(await firstShown(), before - 5);
		assert.equal(await page.locator(".skeleton").count(), 0);
	});
});
