// Times the viewer in Chromium on traces of 100,000 and 10 million events, or of the sizes given: `npm run bench`.
//
// "First graphs" runs from starting the server, with the browser already up, until the opening graphs are drawn. A
// zoom or pan step runs from the key press until the held data is redrawn, and until the server's answer is.
import type { Browser } from "playwright-core";
import { launchBrowser, serve, simulate, Viewer } from "../tests/browser/harness";

const ROUNDS = 5;
const STEPS = "wwwwwwddaawwwwwwddaassssssssssss";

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

async function measure(browser: Browser, trace: string) {
	const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
	await page.addInitScript(HELPERS);
	const start = performance.now();
	const server = await serve(trace);
	try {
		await page.goto(server.url);
		await page.evaluate("drawn()");
		const first = performance.now() - start;
		await new Viewer(page, server.url).settle();
		const everything = performance.now() - start;
		const steps = [];
		for (const key of STEPS) steps.push(await page.evaluate<[number, number]>(`step("${key}")`));
		return {
			"first graphs": first,
			"table and side bar": everything,
			"step, redrawn": median(steps.map(([redrawn]) => redrawn)),
			"step, refined": median(steps.map(([, refined]) => refined)),
			"slowest step": Math.max(...steps.map(([, refined]) => refined)),
		};
	} finally {
		await page.close();
		await server.stop();
	}
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100_000, 10_000_000];
const cases = sizes.map((events) => ({
	events,
	trace: simulate(`${events}.wtr`, events, 1000, 5000, 8),
	runs: [] as Record<string, number>[],
}));
const browser = await launchBrowser();
for (let round = 0; round < ROUNDS; round++)
	for (const { trace, runs } of cases) runs.push(await measure(browser, trace));
await browser.close();

const medians = (runs: Record<string, number>[]) =>
	Object.fromEntries(
		Object.keys(runs[0] ?? {}).map((name) => [name, Math.round(median(runs.map((run) => run[name] ?? NaN)))]),
	);
console.log(`Milliseconds, as the median of ${ROUNDS} runs`);
console.table(Object.fromEntries(cases.map(({ events, runs }) => [`${events} events`, medians(runs)])));
