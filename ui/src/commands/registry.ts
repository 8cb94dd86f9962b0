// Everything that the user can do is a command. Keys, buttons, menus and the searchable list all read this one set,
// so none of them can go stale.
import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { MenuItem } from "../widgets/Menu";
import { notifyFailure } from "../widgets/Notices";
import { catalogue, type CommandId, type CommandInfo } from "./catalogue";
import { keyName } from "./keys";

export interface Handler {
	run: () => unknown;
	enabled?: boolean;
	checked?: boolean;
}

export type Handlers = Partial<Record<CommandId, Handler>>;

const providers = signal<(() => Handlers)[]>([]);

/** Carries out these commands for as long as the calling component is shown. */
export function useCommands(handlers: () => Handlers) {
	const latest = useRef(handlers);
	latest.current = handlers;
	useLayoutEffect(() => {
		const provider = () => latest.current();
		providers.value = [provider, ...providers.peek()];
		return () => (providers.value = providers.peek().filter((other) => other !== provider));
	}, []);
}

export const commandInfo = (id: CommandId): CommandInfo => catalogue[id];

export const commandIds = Object.keys(catalogue) as CommandId[];

function handlerOf(id: CommandId): Handler | undefined {
	for (const provider of providers.value) {
		const handler = provider()[id];
		if (handler) return handler;
	}
	return undefined;
}

export function isEnabled(id: CommandId) {
	const handler = handlerOf(id);
	return handler !== undefined && handler.enabled !== false;
}

export function runCommand(id: CommandId) {
	if (!isEnabled(id)) return;
	new Promise((resolve) => resolve(handlerOf(id)?.run())).catch(notifyFailure);
}

export function commandItem(id: CommandId): MenuItem {
	const { title, keys } = commandInfo(id);
	const checked = handlerOf(id)?.checked;
	return { label: title, keys: keys?.[0], checked, disabled: !isEnabled(id), run: () => runCommand(id) };
}

export function onGlobalKey(event: KeyboardEvent) {
	if (event.defaultPrevented || event.isComposing) return;
	const name = keyName(event);
	const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
	// Text that the user has selected is copied as on any page.
	if (name === "Ctrl+C" && getSelection()?.toString()) return;
	const id = commandIds.find((candidate) => {
		const { keys, whileTyping } = commandInfo(candidate);
		return keys?.includes(name) && (!typing || (whileTyping && name.startsWith("Ctrl+"))) && isEnabled(candidate);
	});
	if (!id) return;
	event.preventDefault();
	runCommand(id);
}
