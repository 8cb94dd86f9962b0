// Times the viewer in Chromium: `npm run bench -- [CASE | FILE]... [--rounds N] [--graphs]`. The last stops after zooming.
//
// "First graphs" runs from starting the server, with the browser already up, until the opening graphs are drawn. A
// zoom or pan step runs from the key press until the held data is redrawn, and until the server's answer is. Other
// actions include the page's deliberate pauses and Playwright's own work, so each comes with the CPU time that it took.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Browser, Page } from "playwright-core";
import { launchBrowser, serve, simulate, Viewer } from "../tests/browser/harness";
import { actions } from "./actions";

/** The numbers that tests/tools/simulate.c takes. A process has four threads. */
const CASES = new Map([
	["100k", [100_000, 1000, 5000, 8]],
	["10M", [10_000_000, 1000, 5000, 8]],
	["threads", [10_000_000, 10_000, 5000, 8]],
	["processes", [10_000_000, 400_000, 5000, 8]],
	["stacks", [10_000_000, 1000, 1_000_000, 2]],
	["100M", [100_000_000, 1000, 5000, 8]],
]);
const STEPS = "wwwwwwddaawwwwwwddaassssssssssss";
const PATIENCE_MS = 600_000;

const CLOCKS = { elapsed: "Elapsed", server: "The server's CPU time", page: "The page's CPU time" };
type Times = Partial<Record<keyof typeof CLOCKS, number>>;
type Run = Record<string, Times>;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

// A frame's callbacks run before it is painted, so each wait ends with a task that follows the painting.
const HELPERS = `
	window.painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
	window.drawn = async () => {
		while (!document.querySelector(".panel .plot") || document.querySelector(".plot[aria-busy=true]"))
			await new Promise((done) => setTimeout(done, 1));
		await painted();
	};
	window.step = async (key) => {
		const start = performance.now();
		dispatchEvent(new KeyboardEvent("keydown", { key }));
		await Promise.resolve();
		const since = () => performance.now() - start;
		return Promise.all([painted().then(since), drawn().then(since)]);
	};`;

function cpuMs(pid: number): number {
	const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15);
	return 10 * (Number(user) + Number(system));
}

async function pageClock(page: Page) {
	const session = await page.context().newCDPSession(page);
	await session.send("Performance.enable", { timeDomain: "threadTicks" });
	return async () => {
		const { metrics } = await session.send("Performance.getMetrics");
		return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN);
	};
}

async function zoomAndPan(page: Page): Promise<Run> {
	const steps = [];
	for (const key of STEPS) steps.push(await page.evaluate<[number, number]>(`step("${key}")`));
	return {
		"step, redrawn": { elapsed: median(steps.map(([redrawn]) => redrawn)) },
		"step, refined": { elapsed: median(steps.map(([, refined]) => refined)) },
		"slowest step": { elapsed: Math.max(...steps.map(([, refined]) => refined)) },
	};
}

async function measure(browser: Browser, trace: string, graphsOnly: boolean): Promise<Run> {
	const permissions = ["clipboard-read", "clipboard-write"];
	const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, permissions });
	await page.addInitScript(HELPERS);
	const pageMs = await pageClock(page);
	let last = { elapsed: performance.now(), server: 0, page: 0 };
	const server = await serve(trace);
	const viewer = new Viewer(page, server.url);
	page.setDefaultTimeout(PATIENCE_MS);
	const run: Run = {};
	const lap = async (name: string) => {
		const now = { elapsed: performance.now(), server: cpuMs(server.pid), page: await pageMs() };
		if (name)
			run[name] = { elapsed: now.elapsed - last.elapsed, server: now.server - last.server, page: now.page - last.page };
		last = { ...now, elapsed: performance.now() };
	};
	try {
		await page.goto(server.url);
		await page.evaluate("drawn()");
		await lap("first graphs");
		await viewer.settle();
		await lap("table and side bar");
		Object.assign(run, await zoomAndPan(page));
		await viewer.press("0");
		await lap(`${STEPS.length} steps`);
		for (const [name, action] of graphsOnly ? [] : actions) {
			await action(viewer);
			await lap(name);
			for (const alert of await page.getByRole("alert").allInnerTexts()) console.warn(`${name}: ${alert}`);
		}
		return run;
	} finally {
		await page.close();
		await server.stop();
	}
}

const { values, positionals } = parseArgs({
	options: { rounds: { type: "string" }, graphs: { type: "boolean" } },
	allowPositionals: true,
});
const rounds = Number(values.rounds ?? 3);
const cases = (positionals.length ? positionals : [...CASES.keys()]).map((name) => {
	const numbers = CASES.get(name);
	const trace = numbers ? simulate(`${name}.wtr`, ...numbers) : resolve(process.env.INIT_CWD ?? "", name);
	return { name, trace, runs: [] as Run[] };
});
const browser = await launchBrowser();
try {
	for (let round = 0; round < rounds; round++)
		for (const { trace, runs } of cases) runs.push(await measure(browser, trace, values.graphs ?? false));
} finally {
	await browser.close();
}

for (const [clock, title] of Object.entries(CLOCKS) as [keyof Times, string][]) {
	const timed = Object.entries(cases[0]?.runs[0] ?? {}).filter(([, times]) => clock in times);
	const rowOf = (action: string) =>
		Object.fromEntries(
			cases.map(({ name, runs }) => [name, Math.round(median(runs.map((run) => run[action]?.[clock] ?? NaN)))]),
		);
	console.log(`${title} in milliseconds, as the median of ${rounds} runs`);
	console.table(Object.fromEntries(timed.map(([action]) => [action, rowOf(action)])));
}
