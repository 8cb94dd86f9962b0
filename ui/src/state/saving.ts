// Where views are kept: in the browser's tab across a reload, in files, and with the server for the next start.
import { call } from "../api/client";
import { readable } from "../text/names";
import { chooseFile, saveFile } from "../text/transfer";
import { messageOf, notify, notifyFailure } from "../widgets/Notices";
import { defaultView, fitView, portable } from "./defaults";
import { showView, view } from "./store";
import { fileName, findTable, trace } from "./trace";
import { MOST_VIEW_BYTES, parseView, type View } from "./view";
import { openProfile } from "./wpaProfile";

// The path holds the server's token, so another run on the same port does not inherit this one's view.
const sessionKey = `view ${location.pathname}`;

function parseNamed(text: string, name: string): View {
	try {
		return parseView(text);
	} catch (error) {
		throw new Error(`${name} cannot be opened: ${messageOf(error)}.`);
	}
}

async function firstView(): Promise<View> {
	const reloaded = sessionStorage.getItem(sessionKey);
	if (reloaded) return fitView(parseNamed(reloaded, "The last view"));
	const [given, { view: startup }] = await Promise.all([openProfile(), call("startup_view", {}, { urgency: "graph" })]);
	if (given.leftOut.length) notifyFailure(`Opened the profile, but ${given.leftOut.join("; ")}.`);
	if (given.view) return given.view;
	return startup && !trace.timeless ? fitView(parseNamed(startup, "Your startup view")) : defaultView();
}

export async function restoreView() {
	try {
		showView(await firstView());
	} catch (error) {
		showView(defaultView());
		notifyFailure(error);
	}
	addEventListener("pagehide", () => sessionStorage.setItem(sessionKey, JSON.stringify(view.peek())));
}

function viewText(saved: View): string {
	const text = `${JSON.stringify(saved)}\n`;
	if (new Blob([text]).size <= MOST_VIEW_BYTES) return text;
	throw new Error("The view is larger than 1 MiB. Close some rows or remove some filters first.");
}

export const saveViewFile = () => saveFile(fileName(".view.json"), new Blob([viewText(view.peek())]));

async function openProfileFile(file: File, name: string) {
	const { view: opened, leftOut } = await openProfile(file);
	if (!opened) throw new Error(`${name} shows no table that we have: ${leftOut.join("; ")}.`);
	showView(opened);
	if (leftOut.length) throw new Error(`Opened ${name}, but ${leftOut.join("; ")}.`);
	notify(`Opened ${name}`);
}

export async function openViewFile() {
	const file = await chooseFile(".json,.wpaProfile,application/json");
	if (!file) return;
	const name = readable(file.name);
	if (/\.(wpaProfile|stacktags)$/i.test(file.name)) return openProfileFile(file, name);
	if (file.size > MOST_VIEW_BYTES) throw new Error(`${name} cannot be opened: a saved view is at most 1 MiB.`);
	const opened = parseNamed(await file.text(), name);
	showView(fitView(opened));
	const tables = opened.tabs.flatMap((tab) => tab.panels.map((panel) => panel.table));
	const lacking = [...new Set(tables.filter((table) => !findTable(table)))];
	if (lacking.length)
		throw new Error(`Opened ${name} without ${readable(lacking.join(", "))}, which this trace lacks.`);
	notify(`Opened ${name}`);
}

export async function saveStartupView() {
	await call("save_startup_view", { view: viewText(portable(view.peek())) });
	notify("Traces will open on this view");
}

export async function forgetStartupView() {
	await call("save_startup_view", { view: null });
	notify("Traces will open on the built-in view");
}
