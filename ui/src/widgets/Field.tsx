import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { CommandId } from "../commands/catalogue";
import { commandHint } from "../commands/CommandButton";
import { useCommands } from "../commands/registry";
import { Icon, type IconName } from "./Icon";
import { notifyFailure } from "./Notices";

interface Props {
	/** The command that puts the caret here. */
	command: CommandId;
	class: string;
	icon?: IconName;
	label: string;
	placeholder?: string;
	value: string;
	/** May throw, to refuse the text. */
	onEnter: (text: string) => void;
}

/** A text field that takes effect on Enter, and goes back to its value on Escape or when it is left. */
export function Field({ command, icon, label, placeholder, value, onEnter, ...rest }: Props) {
	const input = useRef<HTMLInputElement>(null);
	const [draft, setDraft] = useState(value);
	useLayoutEffect(() => setDraft(value), [value]);
	useCommands(() => ({ [command]: { run: () => input.current?.select() } }));
	const onKeyDown = (event: KeyboardEvent) => {
		if (event.key !== "Enter" && event.key !== "Escape") return;
		try {
			if (event.key === "Enter") onEnter(draft);
			input.current?.blur();
		} catch (error) {
			notifyFailure(error);
		}
	};
	return (
		<label class={`field ${rest.class}`} title={commandHint(command)}>
			{icon && <Icon name={icon} />}
			<input
				ref={input}
				aria-label={label}
				spellcheck={false}
				value={draft}
				onInput={(event) => setDraft(event.currentTarget.value)}
				onBlur={() => setDraft(value)}
				{...{ placeholder, onKeyDown }}
			/>
		</label>
	);
}
