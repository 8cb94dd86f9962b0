import { Icon, type IconName } from "../widgets/Icon";
import { keyCaps } from "../widgets/Keys";
import type { CommandId } from "./catalogue";
import { commandInfo, runCommand } from "./registry";

interface Props {
	id: CommandId;
	icon?: IconName;
	label?: string;
	pressed?: boolean;
	disabled?: boolean;
}

/** A command's title with its key, which is how buttons teach their shortcuts. */
export function commandHint(id: CommandId) {
	const { title, keys } = commandInfo(id);
	return keys?.[0] ? `${title} (${keyCaps(keys[0]).join("+")})` : title;
}

export function CommandButton({ id, icon, label, pressed, disabled }: Props) {
	return (
		<button
			class="tool"
			title={commandHint(id)}
			aria-label={label ?? commandInfo(id).title}
			aria-pressed={pressed}
			disabled={disabled}
			onClick={() => runCommand(id)}
		>
			{icon && <Icon name={icon} />}
			{label && <span>{label}</span>}
		</button>
	);
}
