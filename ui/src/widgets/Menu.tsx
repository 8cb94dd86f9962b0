// The one pop-up menu, for buttons and right clicks.
import { signal } from "@preact/signals";
import { Fragment } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Floating, type Point } from "./Floating";
import { Icon } from "./Icon";
import { Keys } from "./Keys";
import { hideTip } from "./Tooltip";

export interface MenuItem {
	label: string;
	run: () => void;
	note?: string;
	keys?: string;
	checked?: boolean;
	disabled?: boolean;
	/** The menu stays open, for ticking several items. */
	stays?: boolean;
}

/** A string is a heading, or a rule if it is empty. */
export type MenuEntry = MenuItem | string;

const open = signal<{ at: Point; entries: () => MenuEntry[]; opener: Element | null } | null>(null);

export function openMenuAt(at: Point, entries: () => MenuEntry[]) {
	hideTip();
	open.value = { at, entries, opener: document.activeElement };
}

/** Opens at the pointer for a right click, and otherwise under the element that was used. */
export function openMenu(event: Event, entries: () => MenuEntry[]) {
	event.preventDefault();
	event.stopPropagation();
	if (event instanceof MouseEvent && event.button === 2) {
		openMenuAt({ x: event.clientX, y: event.clientY }, entries);
	} else if (event.currentTarget instanceof Element) {
		const box = event.currentTarget.getBoundingClientRect();
		openMenuAt({ x: box.left, y: box.bottom + 3 }, entries);
	}
}

function close() {
	const opener = open.value?.opener;
	open.value = null;
	if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
}

const buttons = () => [...document.querySelectorAll<HTMLElement>(".menu button:enabled")];

function onKeyDown(event: KeyboardEvent) {
	event.stopPropagation();
	const all = buttons();
	const at = all.findIndex((button) => button === document.activeElement);
	if (event.key === "Escape" || event.key === "Tab") close();
	else if (event.key === "ArrowDown") all[(at + 1) % all.length]?.focus();
	else if (event.key === "ArrowUp") all.at(Math.max(at, 0) - 1)?.focus();
	else if (/^\w$/.test(event.key)) {
		const after = [...all.slice(at + 1), ...all];
		after.find((button) => button.textContent.toLowerCase().startsWith(event.key.toLowerCase()))?.focus();
	} else return;
	event.preventDefault();
}

function Item({ item }: { item: MenuItem }) {
	const choose = () => {
		if (!item.stays) close();
		item.run();
	};
	return (
		<button
			role={item.checked === undefined ? "menuitem" : "menuitemcheckbox"}
			aria-checked={item.checked}
			disabled={item.disabled}
			onClick={choose}
			onPointerMove={(event) => event.currentTarget.focus({ preventScroll: true })}
		>
			<span class="tick">{item.checked && <Icon name="check" />}</span>
			<span class="cut">{item.label}</span>
			{item.note && <span class="note cut">{item.note}</span>}
			{item.keys && <Keys keys={item.keys} />}
		</button>
	);
}

export function Menu() {
	const menu = open.value;
	useLayoutEffect(() => document.querySelector<HTMLElement>(".menu")?.focus(), [menu]);
	if (!menu) return null;
	const dismiss = (event: Event) => {
		event.preventDefault();
		if (event.target === event.currentTarget) close();
	};
	return (
		<div class="veil" onClick={dismiss} onContextMenu={dismiss}>
			<Floating at={menu.at} class="menu" role="menu" tabIndex={-1} onKeyDown={onKeyDown}>
				{menu.entries().map((entry, index) => (
					<Fragment key={index}>
						{typeof entry !== "string" ? <Item item={entry} /> : entry ? <h4>{entry}</h4> : <hr />}
					</Fragment>
				))}
			</Floating>
		</div>
	);
}
