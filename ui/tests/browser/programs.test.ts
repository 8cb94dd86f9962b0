// A program's own frames, spans, fields and memory.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, record, scratch, table, withViewer, type Viewer } from "./harness";

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const panel = (viewer: Viewer, title: string) => viewer.page.locator(`.panel[aria-label="${title}"]`);

async function tipAt(viewer: Viewer, title: string, across: number, down = 0.5) {
	await viewer.page.mouse.move(...(await viewer.point(panel(viewer, title).locator("canvas"), across, down)));
	return viewer.page.locator(".tooltip").innerText();
}

async function choosePreset(viewer: Viewer, title: string) {
	await viewer.click(viewer.page.getByRole("button", { name: "Preset" }));
	await viewer.click(viewer.page.getByRole("menu").getByText(title, { exact: true }));
}

const selectedNs = async (viewer: Viewer) =>
	(await viewer.range()).split("..").map((time) => Math.round(parseFloat(time) * 1e9));

test("the example's slow frame and leak are found", () => {
	const trace = record("game.wtr", "-p", "general", "-e", "provider:game,heap", "--", "./game");
	const whole = Number(table(trace, "stats", "--where", "name = 'duration_ns'")[0]?.value);
	const frames = table(trace, "events", "--where", "kind = 'frame'", "--show", "number,time_ns,duration_ns");
	const frame = (number: number) => {
		const row = frames.find((one) => one.number === number);
		const [start, length] = [Number(row?.time_ns), Number(row?.duration_ns)];
		return { start, end: start + length, middle: (start + length / 2) / whole };
	};
	return withViewer(browser, trace, async (viewer) => {
		const slow = frame(36);
		await viewer.page.mouse.click(
			...(await viewer.point(panel(viewer, "Frame times").locator("canvas"), slow.middle, 0.9)),
		);
		await viewer.settle();
		assert.deepEqual(await selectedNs(viewer), [slow.start, slow.end]);
		await viewer.row("plan_all_routes").waitFor();
		const names = await viewer.names();
		assert.deepEqual(names.slice(names.indexOf("main")).slice(0, 3), ["main", "update", "plan_all_routes"]);

		// 16 sparks of 4 KiB in each of the first 40 frames; the texture comes and goes.
		const title = "Outstanding bytes by site";
		await viewer.press("Escape", "Escape");
		const mibAt = async (across: number, site: string) => {
			const [, amount = "0", unit] =
				new RegExp(`${site}\\s+([\\d.]+) (\\w+)`).exec(await tipAt(viewer, title, across)) ?? [];
			return Number(amount) / (unit === "MiB" ? 1 : 1024);
		};
		const sparks = [];
		for (const number of [5, 17, 30, 47, 53]) sparks.push(await mibAt(frame(number).middle, "emit_sparks"));
		const [first = 0, second = 0, third = 0, ...rest] = sparks;
		assert.ok(first < second && second < third && third < 2.5, sparks.join());
		assert.deepEqual(rest, [2.5, 2.5]);
		assert.equal(await mibAt(frame(17).middle, "load_texture"), 2);
		assert.equal(await mibAt(frame(47).middle, "load_texture"), 0);

		await viewer.click(panel(viewer, title).locator(".panel-title"));
		assert.equal((await viewer.names())[0], "emit_sparks");
		assert.equal((await viewer.figures(viewer.row("emit_sparks")))["sum(outstanding)"], String(640 * 4096));

		await choosePreset(viewer, "By class in the range");
		await viewer.enter("Range", `${frame(20).start}ns..${frame(30).start}ns`);
		const sizes: Record<string, number> = {};
		for (const name of ["AIFI", "AIFO", "AOFI", "AOFO"]) {
			await viewer.press("Shift+H");
			sizes[name] = Number((await viewer.figures(viewer.row(name)))["sum(size)"]);
		}
		assert.deepEqual(sizes, { AIFI: 500 * 64, AIFO: 160 * 4096, AOFI: 2 << 20, AOFO: 320 * 4096 });
	});
});

const event = (ms: number, name: string, rest: string, fields: object = {}) =>
	`event ${ms}ms provider=web name=${name} ${rest} fields=${JSON.stringify(JSON.stringify(fields))}`;

const server = makeTrace(
	"server.wtr",
	[
		"process pid=10 name=web origin=existing",
		"thread process=1 tid=10 name=main origin=existing",
		"thread process=1 tid=11 name=worker origin=existing",
		"counter 0 name=web.load value=0 real=0x3fd0000000000000 unit=count process=1",
		event(100, "accept", "thread=2", { id: 1, url: "/a" }),
		event(200, "accept", "thread=2", { id: 2, url: "/b" }),
		event(300, "accept", "thread=2", { id: 3, url: "/b" }),
		event(600, "query", "thread=3 kind=span duration_ns=200ms"),
		event(700, "reply", "thread=3", { id: 2 }),
		event(800, "handle", "thread=3 kind=span duration_ns=500ms"),
		event(900, "poll", "thread=2 kind=span duration_ns=100ms"),
		"checkpoint 1s",
	].join("\n"),
);

test("spans nest under their threads, and fields group events", () =>
	withViewer(browser, server, async (viewer) => {
		const spans = panel(viewer, "Spans by thread");
		assert.deepEqual(await spans.locator(".lane-names button").allInnerTexts(), ["main 10 · web", "worker 11 · web"]);
		assert.match(await tipAt(viewer, "Spans by thread", 0.5, 0.5), /handle\s+Lasts\s+500 ms/);
		assert.match(await tipAt(viewer, "Spans by thread", 0.5, 0.85), /query\s+Lasts\s+200 ms/);
		assert.match(await tipAt(viewer, "Programs' counters and variables", 0.5), /web\.load · web\s+0\.25/);
		assert.equal((await viewer.figures(viewer.row("handle")))["sum(self_ns)"], "500000000");
		await viewer.page.mouse.dblclick(...(await viewer.point(spans.locator("canvas"), 0.5, 0.85)));
		await viewer.settle();
		assert.equal(await viewer.range(), "0.4s..0.6s");

		await viewer.click(viewer.page.getByRole("tab", { name: "Events" }));
		await viewer.drag(
			await viewer.point(viewer.heading("url"), 0.5),
			await viewer.point(viewer.heading("provider"), 0.05),
		);
		assert.equal((await viewer.figures(viewer.row("/b"))).count, "2");
	}));

test("regions are defined, refused, kept and read from a file", () =>
	withViewer(
		browser,
		server,
		async (viewer) => {
			const { page } = viewer;
			const submit = () => viewer.click(page.getByRole("button", { name: "Show", exact: true }));
			await viewer.click(page.getByRole("button", { name: "Define regions" }));
			await page.getByRole("textbox", { name: "Definition" }).fill("accept..reply by ib");
			await submit();
			assert.match(await page.getByRole("dialog").innerText(), /did you mean 'id'/);
			await page.getByRole("textbox", { name: "Name" }).fill("request");
			const choices = {
				"Starts at": "web:accept",
				"Stops at": "web:reply",
				"With the same": "id",
				"Labelled by": "url",
			};
			for (const [name, value] of Object.entries(choices))
				await page.getByRole("combobox", { name }).selectOption(value);
			await submit();
			await page.reload();
			await viewer.row("request").waitFor();
			await viewer.settle();
			assert.match(await tipAt(viewer, "Regions", 0.5, 0.25), /\/b\s+Lasts\s+500 ms/);

			const file = join(scratch, "regions.txt");
			writeFileSync(file, "\ufeffgap = accept .. accept\r\n", "utf16le");
			await viewer.press("Shift+R");
			await viewer.click(page.getByRole("dialog").getByRole("button", { name: "Remove" }));
			const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.getByText("Add a file").click()]);
			await chooser.setFiles(file);
			await page.getByRole("dialog").getByText("gap =").waitFor();
			await submit();
			assert.equal((await viewer.figures(viewer.row("gap")))["sum(duration_ns)"], "200000000");
			assert.equal(await viewer.row("request").count(), 0);
		},
		{ refusals: true },
	));
