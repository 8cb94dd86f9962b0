// The recorder page, with real recordings of a process of the test's own.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import type { Recordings } from "../../src/api/recorder";
import { build, launchBrowser, makeTrace, program, scratch, serve, table, Viewer } from "./harness";

const sudo = process.getuid?.() === 0 ? [] : ["sudo"];
const run = (...words: string[]) => execFileSync("env", words, { encoding: "utf8", stdio: "pipe" });
const runtime = run(...sudo, "mktemp", "-d").trim();
const asRoot = [...sudo, "env", `WHOLETRACE_RUNTIME_DIR=${runtime}`];
const status = () =>
	JSON.parse(run(...asRoot, program, "status", "--format", "json")) as Record<string, string | number | null>[];

const target = spawn("sh", ["-c", "while sleep 0.05; do :; done"], { stdio: "ignore" });

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(async () => {
	for (const { name } of status()) run(...asRoot, program, "cancel", String(name));
	run(...sudo, "rm", "-r", runtime);
	target.kill();
	await browser.close();
});

const newFolder = () => mkdtempSync(join(scratch, "it's here-"));

async function withRecorder(folder: string, use: (viewer: Viewer, url: string) => Promise<void>) {
	const server = await serve(folder, undefined, [], asRoot);
	const context = await browser.newContext({
		viewport: { width: 1366, height: 768 },
		permissions: ["clipboard-read", "clipboard-write"],
	});
	try {
		const viewer = new Viewer(await context.newPage(), server.url);
		await viewer.page.goto(server.url);
		await use(viewer, server.url);
		assert.deepEqual(
			viewer.problems.filter((problem) => !problem.includes("Failed to load resource")),
			[],
		);
	} finally {
		await context.close();
		await server.stop();
	}
}

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const pick = (page: Page, group: string, name: string) =>
	page.getByRole("group", { name: group }).getByRole("button", { name, exact: true }).click();
const type = (page: Page, name: string, text: string) => page.getByRole("textbox", { name, exact: true }).fill(text);
const command = (page: Page) => page.getByLabel("Matching command", { exact: true }).textContent();

async function answer(page: Page, name: string) {
	await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
	await page.getByRole("dialog").waitFor({ state: "hidden" });
}

test("a trace is recorded, saved, annotated, renamed, opened and deleted", async () => {
	const folder = newFolder();
	await withRecorder(folder, async ({ page }, url) => {
		await page.getByText("This folder has no traces yet").waitFor();
		await page.getByText("Nothing is being recorded").waitFor();
		await pick(page, "What to investigate", "CPU");
		await type(page, "Processes", String(target.pid));
		await press(page, "Start");
		const card = page.getByRole("article", { name: "cpu" });
		await card.getByText(/^[1-9][\d,]+ events$/).waitFor();
		assert.match(await card.innerText(), /Age[^]*Holds[^]*of 64 MiB[^]*Losses[^]*% of a CPU/);

		const description = "<img src=x onerror=alert(1)> froze";
		await type(page, "Description", description);
		await press(page, "Save");
		await page.getByRole("row").getByText(description).waitFor();
		const [dated = "", ...others] = readdirSync(folder);
		assert.match(dated, /^20\d\d-\d\d-\d\d_\d\d-\d\d-\d\d_cpu\.wtr$/);
		assert.deepEqual(others, []);
		assert.deepEqual(
			table(join(folder, dated), "marks").map(({ text }) => text),
			[description],
		);

		await press(page, "Cancel");
		await answer(page, "Discard");
		await card.waitFor({ state: "hidden" });
		assert.deepEqual(status(), []);

		await press(page, "Annotate");
		assert.equal(await page.getByRole("textbox", { name: "Notes" }).inputValue(), description);
		await type(page, "Notes", "It was the lock\n\nSee the second wait");
		await answer(page, "Save notes");
		await page.getByRole("row").getByText("It was the lock", { exact: true }).waitFor();

		await press(page, "Rename");
		await type(page, "New name", "../out");
		await page.keyboard.press("Enter");
		await page.getByRole("dialog").getByText("leave out slashes").waitFor();
		await type(page, "New name", "<b>lock #1?");
		await answer(page, "Rename");
		await page.getByRole("link", { name: "<b>lock #1?" }).waitFor();
		assert.equal(readFileSync(join(folder, "<b>lock #1?.txt"), "utf8"), "It was the lock\n\nSee the second wait\n");

		const [tab] = await Promise.all([
			page.context().waitForEvent("page"),
			page.getByRole("link", { name: "Open" }).click(),
		]);
		const opened = new Viewer(tab, url);
		await tab.getByRole("heading", { name: "<b>lock #1?.wtr" }).waitFor();
		await tab.getByRole("treegrid", { name: "Pivot table" }).waitFor();
		await opened.settle();
		assert.deepEqual(opened.problems, []);
		await tab.close();

		await press(page, "Delete");
		await answer(page, "Back");
		assert.equal(readdirSync(folder).length, 2);
		await press(page, "Delete");
		await answer(page, "Delete");
		await page.getByText("This folder has no traces yet").waitFor();
		assert.deepEqual(readdirSync(folder), []);
	});
});

test("the copied command starts the same recording as the page, which shows both", async () => {
	const folder = newFolder();
	await withRecorder(folder, async (viewer) => {
		const { page } = viewer;
		assert.equal(await command(page), "sudo wholetrace start general -p general --ring 64M");
		await pick(page, "What to investigate", "Waits");
		await pick(page, "Detail", "Light");
		await pick(page, "Record to", "File");
		await pick(page, "File limit", "256 MiB");
		await pick(page, "Sampling rate", "4 kHz");
		await pick(page, "Buffer per CPU", "4 MiB");
		await type(page, "Processes", "firefox");
		await press(page, "Start");
		await page.getByText("'firefox' is not a process id").waitFor();
		await type(page, "Processes", ` ${target.pid} `);
		await press(page, "Start");
		await page.getByRole("article", { name: "waits" }).waitFor();

		await press(page, "Copy: Matching command");
		const copied = await viewer.clipboard();
		const ending = `wholetrace start waits-2 -p waits.light --max-size 256M -F 4k --buffer 4M --pid ${target.pid}`;
		assert.ok(copied.endsWith(`&& sudo ${ending}`), copied);
		run(...asRoot, "sh", "-c", copied.replace("sudo wholetrace", '"$0"'), program);
		await page.getByRole("article", { name: "waits-2" }).waitFor();
		const [own, typed] = status().map(({ mode, sources, stacks, scope, size_limit }) => [
			mode,
			sources,
			stacks,
			scope,
			size_limit,
		]);
		assert.deepEqual(own, typed);

		for (const name of ["waits-2", "waits"]) {
			const card = page.getByRole("article", { name, exact: true });
			await card.getByRole("button", { name: "Stop" }).click();
			await card.waitFor({ state: "hidden" });
		}
		const rates = readdirSync(folder).map(
			(name) => table(join(folder, name), "stats").find((row) => row.name === "sample_hz")?.value,
		);
		assert.deepEqual(rates.map(Number), [4000, 4000]);
	});
});

test("the shortcut is off until it is asked for, and a recording's is displayed", async () => {
	await withRecorder(scratch, async ({ page }) => {
		await type(page, "Processes", String(target.pid));
		await press(page, "Start");
		await page.getByRole("article").waitFor();
		assert.equal(status()[0]?.shortcut, null);
		await pick(page, "Shortcut", "On");
		await type(page, "Keys of the shortcut", "ctrl + f9");
		assert.ok((await command(page))?.endsWith(`--shortcut 'ctrl+f9' --folder ${scratch}`));

		// No keyboard of this machine is listened to for a test.
		await page.route("**/api/recordings", async (route) => {
			const json = (await (await route.fetch()).json()) as Recordings;
			for (const one of json.recordings) Object.assign(one, { shortcut: "Ctrl+F9", shortcut_folder: build });
			await route.fulfill({ json });
		});
		await page.getByText(`saves it from anywhere, in ${build}`).waitFor();
		assert.deepEqual(await page.locator("article kbd").allInnerTexts(), ["Ctrl", "F9"]);
		await page.unrouteAll({ behavior: "wait" });
		await press(page, "Cancel");
		await answer(page, "Discard");
	});
});

test("without root it says what to do, and still lists incidents and unreadable files", async () => {
	const folder = newFolder();
	const stem = "2031-04-25_17-03-59_incident-cpu";
	makeTrace(join(basename(folder), `${stem}.wtr`), "process pid=10 name=app origin=existing\ncheckpoint 90s");
	writeFileSync(join(folder, `${stem}.txt`), "cpu: CPU use was 99%\n\nThe summary");
	writeFileSync(join(folder, "broken.wtr"), "not a trace");
	await withRecorder(folder, async ({ page }) => {
		const json: Recordings = {
			access: "none",
			problem: "",
			elevators: [],
			has_terminal: false,
			notice: "",
			recordings: [],
		};
		await page.route("**/api/recordings", (route) => route.fulfill({ json }));
		await page.getByText("Neither sudo nor pkexec is installed").waitFor();
		assert.ok(await page.getByRole("button", { name: "Start" }).isDisabled());
		Object.assign(json, { elevators: ["sudo"], problem: "sudo: a password is required" });
		await page.getByRole("button", { name: "Allow with sudo" }).waitFor();
		await page.getByText("a password is required").waitFor();

		await page
			.getByRole("row")
			.filter({ hasText: "1 min 30 s" })
			.getByText("cpu: CPU use was 99%", { exact: true })
			.waitFor();
		await page.getByRole("row").getByText("not a wholetrace trace").waitFor();

		await page.route("**/api/*", (route) => route.abort());
		await page.getByText("The server does not answer").first().waitFor();
	});
});

test("a .wprp file is added to the folder, and one of its profiles recorded", async () => {
	const folder = newFolder();
	const wprp = (keyword: string) => `\ufeff<WindowsPerformanceRecorder><Profiles><SystemCollector Id="C"/>
		<Profile Id="A" Name="My waits" Description="Who waits"><Collectors><SystemCollectorId Value="C">
		<SystemProvider Id="S"><Keywords><Keyword Value="CSwitch"/><Keyword Value="${keyword}"/></Keywords></SystemProvider>
		</SystemCollectorId></Collectors></Profile></Profiles></WindowsPerformanceRecorder>`;
	await withRecorder(folder, async ({ page }) => {
		const add = (name: string, text: string) =>
			page.locator("input[type=file]").setInputFiles({ name, mimeType: "", buffer: Buffer.from(text, "utf16le") });
		await add("cut.wprp", "<WindowsPerformanceRecorder>");
		await page.getByText("cut.wprp:1: <WindowsPerformanceRecorder> of line 1 is not closed").waitFor();
		await add("my.wprp", wprp("Session"));
		await page.getByText("No meaning on Linux: keyword Session").waitFor();
		await add("my.wprp", wprp("DiskIO"));
		await page.getByText("File exists").waitFor();
		assert.deepEqual(readdirSync(folder), ["my.wprp"]);

		await page.reload();
		await page.getByLabel("Profiles of .wprp files").selectOption({ label: "My waits" });
		await type(page, "Processes", String(target.pid));
		assert.match((await command(page)) ?? "", /&& sudo wholetrace start My-waits -p 'my.wprp!My waits' --ring 64M/);
		await press(page, "Start");
		await page.getByRole("article", { name: "My-waits" }).waitFor();
		const started = status().find(({ name }) => name === "My-waits");
		assert.deepEqual([started?.sources, started?.stacks], ["switches", "none"]);
		run(...asRoot, program, "cancel", "My-waits");
	});
});
