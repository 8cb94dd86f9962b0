// Fetches a pivot table's rows as they are needed, and opens the same rows again when the question changes.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { call, type Options } from "../api/client";
import type { Page, Pivot, RowPath, Trail } from "../api/types";
import { SETTLE_MS } from "../api/useQuery";
import { openingPath } from "../state/highlights";
import { messageOf, notifyFailure } from "../widgets/Notices";
import { addPage, graft, newBranch, openPaths, Outline, PAGE_ROWS, type Branch, type Line } from "./tree";

const MOST_REOPENED = 40;
const LEAST_HOT_SHARE = 0.1;
const MOST_PAGES_HELD = 60;

/** The rows that answer one question. */
export class Rows {
	private readonly fetching = new Map<string, AbortController>();
	/** Counts changes to the tree. */
	version = 0;

	constructor(
		readonly pivot: Pivot,
		readonly top: Page,
		readonly root: Branch,
		private readonly options: Options,
		private readonly changed: (opened: boolean) => void,
	) {}

	private touch(opened: boolean) {
		this.version++;
		this.changed(opened);
	}

	private page(path: RowPath, offset: number, options = this.options) {
		return call("children", { pivot: this.pivot, path, offset, limit: PAGE_ROWS }, options);
	}

	/** Fetches the pages of these lines, and gives up on those that have scrolled out of sight. */
	want(lines: Line[]) {
		const wanted = missingPages(lines);
		for (const [key, controller] of this.fetching) {
			if (wanted.has(key)) continue;
			controller.abort();
			this.fetching.delete(key);
		}
		for (const [key, { parent, page }] of wanted) {
			if (this.fetching.has(key)) continue;
			const controller = new AbortController();
			this.fetching.set(key, controller);
			this.page(parent.path, page * PAGE_ROWS, { signal: controller.signal }).then((fetched) => {
				forgetOldPage(parent);
				addPage(parent, fetched);
				this.touch(false);
			}, notifyFailure);
		}
	}

	/** Fetches the pages of these lines, whether or not they are in sight. */
	async fill(lines: Line[]) {
		const pages = [...missingPages(lines).values()];
		await Promise.all(
			pages.map(async ({ parent, page }) => addPage(parent, await this.page(parent.path, page * PAGE_ROWS))),
		);
	}

	async setOpen({ parent, index, row }: Line, open: boolean) {
		if (!row || row.kind === "event" || open === parent.open.has(index)) return;
		const path = [...parent.path, row.step];
		if (open) parent.open.set(index, newBranch(path, await this.page(path, 0)));
		else parent.open.delete(index);
		this.touch(true);
	}

	closeAll() {
		this.root.open.clear();
		this.touch(true);
	}

	private follow(trail: Trail): RowPath {
		graft(this.root, trail);
		this.touch(true);
		return trail.path;
	}

	/** Each opens the rows above a row, and returns its path. */
	async reveal(path: RowPath) {
		return this.follow(await call("reveal", { pivot: this.pivot, path, limit: PAGE_ROWS }, this.options));
	}

	async hottest(path: RowPath) {
		return this.follow(await call("hottest", { pivot: this.pivot, path, limit: PAGE_ROWS }, this.options));
	}
}

function missingPages(lines: Line[]) {
	const missing = lines
		.filter(({ row }) => !row)
		.map(({ parent, index }) => ({ parent, page: Math.floor(index / PAGE_ROWS) }));
	return new Map(missing.map((need) => [JSON.stringify([need.page, need.parent.path]), need]));
}

function forgetOldPage(branch: Branch) {
	if (branch.pages.size < MOST_PAGES_HELD) return;
	const kept = new Set([...branch.open.keys()].map((index) => Math.floor(index / PAGE_ROWS)));
	branch.pages.delete([...branch.pages.keys()].find((page) => !kept.has(page)) ?? -1);
}

/** `toEvents` opens the row even if there is nothing but events under it. */
async function reopen(pivot: Pivot, root: Branch, path: RowPath, toEvents: boolean, options: Options) {
	const trail = await call("reveal", { pivot, path, limit: PAGE_ROWS }, options);
	const place = graft(root, trail);
	if (!place || trail.levels[trail.path.length - 1]?.page.rows[place.index % PAGE_ROWS]?.kind === "event") return;
	const page = await call("children", { pivot, path: trail.path, offset: 0, limit: PAGE_ROWS }, options);
	// A path that was cut short ends at a row that was open too, unless regrouping has put events under it.
	const fits = (toEvents && trail.path.length === path.length) || page.rows[0]?.kind !== "event";
	if (fits && !place.parent.open.has(place.index)) place.parent.open.set(place.index, newBranch(trail.path, page));
}

/** The hottest path, for as far as it is hot. */
async function openingTrail(pivot: Pivot, options: Options): Promise<Trail> {
	const start = await openingPath(pivot, options);
	const { path, levels } = await call("hottest", { pivot, path: start, limit: PAGE_ROWS }, options);
	const term = pivot.show.findIndex((name) => pivot.sort === `${name} desc`);
	const weights = levels.map(({ index, page }) => Number(page.rows[index % PAGE_ROWS]?.values[term]));
	const cold = weights.findIndex((weight) => weight < (weights[start.length] ?? 0) * LEAST_HOT_SHARE);
	return { path: cold < 0 ? path : path.slice(0, cold + 1), levels };
}

/** The rows to open: these, the hottest path, or the first row. */
export type Opening = RowPath[] | "hottest" | "first";

async function load(pivot: Pivot, open: Opening, options: Options) {
	const top = await call("children", { pivot, path: [], offset: 0, limit: PAGE_ROWS }, options);
	const root = newBranch([], top);
	const [first] = top.rows;
	if (!first || !pivot.group.length) return { top, root };
	const prompt = { signal: options.signal };
	const paths = open === "hottest" ? [] : open === "first" ? [[first.step]] : open.slice(0, MOST_REOPENED);
	if (open === "hottest") graft(root, await openingTrail(pivot, prompt));
	await Promise.all(paths.map((path) => reopen(pivot, root, path, open !== "first", prompt)));
	return { top, root };
}

/**
 * `open` applies whenever `pivot` changes, and `onOpen` hears what the user opens. The old rows stay, as `stale`,
 * until the new ones are there.
 */
export function usePivot(pivot: Pivot, open: Opening, onOpen: (paths: RowPath[]) => void) {
	const key = JSON.stringify(pivot);
	const [held, setHeld] = useState({ key: "", rows: null as Rows | null, error: null as string | null });
	const latest = useRef(onOpen);
	latest.current = onOpen;

	useLayoutEffect(() => {
		const controller = new AbortController();
		const { signal } = controller;
		const onlyRange = held.rows && JSON.stringify(held.rows.pivot.from.range) !== JSON.stringify(pivot.from.range);
		load(pivot, open, { signal, delayMs: onlyRange ? SETTLE_MS : 0 }).then(
			({ top, root }) => {
				const changed = (opened: boolean) => {
					if (signal.aborted) return;
					if (opened) latest.current(openPaths(root));
					setHeld((old) => ({ ...old }));
				};
				if (!signal.aborted) setHeld({ key, rows: new Rows(pivot, top, root, { signal }, changed), error: null });
			},
			(error: unknown) => {
				if (!signal.aborted) setHeld({ key, rows: null, error: messageOf(error) });
			},
		);
		return () => controller.abort();
	}, [key]);

	const { rows } = held;
	const outline = useMemo(() => rows && new Outline(rows.root), [rows, rows?.version]);
	return { rows, outline, error: held.key === key ? held.error : null, stale: held.key !== key };
}

export type PivotState = ReturnType<typeof usePivot>;
