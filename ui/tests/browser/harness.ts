// Starts the real server and a real Chromium, and gives the tests a user's hands and eyes.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";

export const build = resolve(process.env.WHOLETRACE_BUILD ?? fileURLToPath(new URL("../../../build", import.meta.url)));
export const program = join(build, "wholetrace");

export const scratch = mkdtempSync(join(tmpdir(), "wholetrace-ui-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function wholetrace(...words: string[]): string {
	return execFileSync(program, words, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
}

/** The rows of `wholetrace table`. */
export const table = (trace: string, ...words: string[]) =>
	JSON.parse(wholetrace("table", trace, ...words, "--format", "json")) as Record<string, number | string | null>[];

/** Records a command in the folder of the examples. */
export function record(name: string, ...words: string[]): string {
	const trace = join(scratch, name);
	const command = [program, "record", "-q", "--only", "-o", trace, ...words];
	execFileSync(process.getuid?.() === 0 ? "env" : "sudo", command, { cwd: join(build, "examples"), stdio: "pipe" });
	return trace;
}

/** Records stall and then hot, so that the trace has a quiet stretch and a busy one. */
export const recordExamples = () => record("examples.wtr", "--", "sh", "-c", "./stall; ./hot; true");

/** tests/support/trace_text.h gives the form of the events. */
export function makeTrace(name: string, events: string): string {
	const trace = join(scratch, name);
	writeFileSync(trace, execFileSync(join(build, "tests/make_trace"), { input: events, maxBuffer: 1 << 28 }));
	return trace;
}

/** A made-up machine's trace, from the numbers that tests/tools/simulate.c takes. */
export function simulate(name: string, ...numbers: number[]): string {
	const trace = join(scratch, name);
	const file = openSync(trace, "w");
	execFileSync(join(build, "tests/simulate"), numbers.map(String), { stdio: ["ignore", file, "inherit"] });
	closeSync(file);
	return trace;
}

export function launchBrowser(): Promise<Browser> {
	const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
	return chromium.launch({ executablePath, args: ["--disable-gpu"], ignoreDefaultArgs: ["--hide-scrollbars"] });
}

/** `through` is the start of a command that runs the server, such as sudo. */
export async function serve(
	trace: string,
	config = mkdtempSync(join(scratch, "config-")),
	words: string[] = [],
	through: string[] = [],
) {
	const env = { ...process.env, XDG_CONFIG_HOME: config, DEBUGINFOD_URLS: "" };
	const pidFile = join(mkdtempSync(join(scratch, "server-")), "pid");
	const notePid = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', pidFile];
	const server = spawn("env", [...through, ...notePid, program, "view", trace, "--no-open", ...words], {
		env,
		stdio: ["ignore", "pipe", "pipe"],
	});
	let said = "";
	server.stderr.on("data", (text) => (said += String(text)));
	const ended = once(server, "exit");
	const [line] = (await Promise.race([once(createInterface(server.stdout), "line"), ended])) as unknown[];
	assert.equal(typeof line, "string", said);
	const pid = Number(readFileSync(pidFile, "utf8"));
	const stop = async () => {
		if (server.exitCode === null && server.signalCode === null) process.kill(pid);
		await ended;
	};
	return { url: String(line), pid, stop };
}

export class Viewer {
	/** What the page complained of, and any request that left the server's address. */
	readonly problems: string[] = [];

	constructor(
		readonly page: Page,
		url: string,
	) {
		page.setDefaultTimeout(30_000);
		// Playwright catches file dialogs only some time after the first listener is added, and a key can be quicker.
		page.on("filechooser", () => undefined);
		page.on("pageerror", (error) => this.problems.push(String(error)));
		page.on("console", (message) => message.type() === "error" && this.problems.push(message.text()));
		page.on("dialog", (dialog) => this.problems.push(`a dialog: ${dialog.message()}`));
		page.on(
			"request",
			(sent) => sent.url().startsWith("http") && !sent.url().startsWith(url) && this.problems.push(sent.url()),
		);
	}

	/** Waits until no call is under way and the page has been drawn. */
	async settle() {
		await this.page.evaluate(async () => {
			for (let calm = 0; calm < 3;) {
				await new Promise(requestAnimationFrame);
				calm = document.querySelector(".working[hidden]") ? calm + 1 : 0;
			}
		});
	}

	async press(...keys: string[]) {
		for (const key of keys) {
			await this.page.keyboard.press(key);
			await this.settle();
		}
	}

	async click(target: Locator, options?: Parameters<Locator["click"]>[0]) {
		await target.click(options);
		await this.settle();
	}

	/** Runs a command from the searchable list. */
	async command(title: string) {
		await this.press("Control+k");
		await this.page.keyboard.type(title);
		await this.press("Enter");
	}

	async enter(label: string, text: string) {
		await this.page.getByRole("textbox", { name: label }).fill(text);
		await this.press("Enter");
	}

	/** The point at these fractions of an element's width and height. */
	async point(target: Locator, across: number, down = 0.5): Promise<[number, number]> {
		const box = await target.boundingBox();
		assert.ok(box);
		return [box.x + box.width * across, box.y + box.height * down];
	}

	async drag(from: [number, number], to: [number, number]) {
		await this.page.mouse.move(...from);
		await this.page.mouse.down();
		await this.page.mouse.move(...to, { steps: 6 });
		await this.page.mouse.up();
		await this.settle();
	}

	graph = (index = 0) => this.page.locator(".panel canvas").nth(index);
	heading = (term: string) => this.page.locator(`[data-heading="${term}"]`);
	headings = () =>
		this.page.locator("[data-heading]").evaluateAll((all) => all.map((one) => one.dataset.heading).join(" "));
	range = () => this.page.getByRole("textbox", { name: "Range" }).inputValue();
	rows = (grid = "Pivot table") => this.page.getByRole("treegrid", { name: grid }).locator(".rows-body [role=row]");
	names = (grid?: string) =>
		this.rows(grid)
			.getByRole("rowheader")
			.allInnerTexts()
			.then((all) => all.map((name) => name.split(" ")[0]));
	cursor = () => this.page.locator(".row.cursor [role=rowheader]").innerText();
	clipboard = () => this.page.evaluate(() => navigator.clipboard.readText());

	row(name: string, grid?: string): Locator {
		const header = this.page.getByRole("rowheader").filter({ hasText: new RegExp(`^${name}( |$)`) });
		return this.rows(grid).filter({ has: header }).first();
	}

	/** The exact figures of a row, by term, as copying gives them. */
	async figures(row: Locator): Promise<Record<string, string | undefined>> {
		await this.click(row.getByRole("rowheader"), { position: { x: 200, y: 10 } });
		await this.press("Control+c");
		const [terms = [], values = []] = (await this.clipboard()).split("\n").map((line) => line.split("\t"));
		return Object.fromEntries(terms.map((term, at) => [term, values[at]]));
	}

	async download(start: () => Promise<unknown>): Promise<string> {
		const [download] = await Promise.all([this.page.waitForEvent("download"), start()]);
		return download.path();
	}

	async openView(path: string) {
		const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.page.keyboard.press("Control+o")]);
		await chooser.setFiles(path);
		await this.page.locator(".notice").waitFor();
		await this.settle();
	}

	/** A picture of what a canvas shows, to tell whether it has changed. */
	picture = (canvas: Locator) => canvas.evaluate((element: HTMLCanvasElement) => element.toDataURL());
}

interface Options extends BrowserContextOptions {
	config?: string;
	/** More of the command line. */
	words?: string[];
	/** The test provokes answers with an error status, which Chromium logs. */
	refusals?: boolean;
}

/** Serves a trace and opens it for `use`. Any error in the browser's console fails the test. */
export async function withViewer(
	browser: Browser,
	trace: string,
	use: (viewer: Viewer) => Promise<void>,
	options: Options = {},
) {
	const server = await serve(trace, options.config, options.words);
	const context = await browser.newContext({
		viewport: { width: 1366, height: 768 },
		permissions: ["clipboard-read", "clipboard-write"],
		...options,
	});
	try {
		const viewer = new Viewer(await context.newPage(), server.url);
		await viewer.page.goto(server.url);
		await viewer.settle();
		await use(viewer);
		assert.deepEqual(
			viewer.problems.filter((problem) => !(options.refusals && problem.includes("Failed to load resource"))),
			[],
		);
	} finally {
		await context.close();
		await server.stop();
	}
}
