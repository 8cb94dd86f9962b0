import { copyText } from "../text/transfer";
import { Icon } from "../widgets/Icon";
import { notifyFailure } from "../widgets/Notices";

/** A line for a shell, which wraps only between its parts if it can. */
export function Command({ parts, label }: { parts: string[]; label: string }) {
	const copy = () => void copyText(parts.join(" "), "the command").catch(notifyFailure);
	return (
		<div class="shell-line">
			<code aria-label={label}>{parts.map((part, at) => [at > 0 && " ", <span>{part}</span>])}</code>
			<button type="button" class="tool" aria-label={`Copy: ${label}`} title="Copy" onClick={copy}>
				<Icon name="copy" />
			</button>
		</div>
	);
}
