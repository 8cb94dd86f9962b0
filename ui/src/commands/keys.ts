type KeyPress = Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey">;

/** A key press as commands name it: "Ctrl+Shift+Z", "?", "ArrowLeft". Command counts as Ctrl. */
export function keyName(press: KeyPress): string {
	const key = press.key.length === 1 ? press.key.toUpperCase() : press.key;
	// Which signs need Shift depends on the keyboard's layout.
	const shifted = press.shiftKey && /^[A-Z]/.test(key);
	const held = [(press.ctrlKey || press.metaKey) && "Ctrl", press.altKey && "Alt", shifted && "Shift"];
	return [...held.filter(Boolean), key].join("+");
}
