// A question that has the page to itself until it is answered. If the answer fails, it stays, with what was typed.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Failure } from "./Notices";
import { useAction } from "./useAction";

interface Props {
	title: string;
	verb: string;
	/** It cannot be undone, so Enter does not do it. */
	grave?: boolean;
	act: () => Promise<unknown>;
	/** Follows `act`, also if that fails. */
	after?: () => Promise<unknown>;
	onClose: () => void;
	children: ComponentChildren;
}

export function Dialog({ title, verb, grave, act, after, onClose, children }: Props) {
	const dialog = useRef<HTMLDialogElement>(null);
	const { doing, failure, run } = useAction(after);
	useLayoutEffect(() => {
		dialog.current?.showModal();
		dialog.current?.querySelector("input")?.select();
	}, []);
	const close = () => dialog.current?.close();
	const onSubmit = (event: Event) => {
		event.preventDefault();
		void run(verb, () => act().then(close));
	};
	const onKeyDown = (event: KeyboardEvent) => {
		// The page's shortcuts would act on what is behind it.
		event.stopPropagation();
		if (!grave && event.key === "Enter" && event.ctrlKey) onSubmit(event);
	};
	return (
		<dialog ref={dialog} class="question" aria-label={title} {...{ onClose, onKeyDown }}>
			<form onSubmit={onSubmit}>
				<h2>{title}</h2>
				{children}
				{failure && <Failure message={failure} />}
				<div class="choice">
					<span class="grow" />
					<button type="button" class="button" onClick={close}>
						Back
					</button>
					<button class={grave ? "button grave" : "button primary"} disabled={doing !== ""}>
						{verb}
					</button>
				</div>
			</form>
		</dialog>
	);
}
