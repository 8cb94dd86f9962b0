// Choosing what to record, and starting it.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Setup } from "../api/recorder";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { Command } from "./Command";
import { recordings, useLiveAction } from "./live";
import { commandFor, isFromFile, makePlan, SIZES, takesSamples, USUAL_SIZE, usualChoices, type Choices } from "./plan";
import { Profiles } from "./Profiles";

const USUAL_SHORTCUT = "ctrl+alt+r";

const sizeOption = (size: string): [string, string] => [size, size ? size.replace(/[MG]/, " $&iB") : "Auto"];

function Setting({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
	return (
		<div class="setting">
			<span>{label}</span>
			<div class="choice">
				{children}
				{hint && <small>{hint}</small>}
			</div>
		</div>
	);
}

interface PickProps<T> {
	label: string;
	hint?: string;
	options: [T, string][];
	value: T;
	disabled?: boolean;
	onPick: (value: T) => void;
}

function Pick<T extends string>({ label, hint, options, value, disabled, onPick }: PickProps<T>) {
	return (
		<Setting {...{ label, hint }}>
			<div class="segments" role="group" aria-label={label}>
				{options.map(([option, text]) => (
					<button
						key={option}
						type="button"
						aria-pressed={option === value}
						disabled={disabled}
						onClick={() => onPick(option)}
					>
						{text}
					</button>
				))}
			</div>
		</Setting>
	);
}

interface PartProps {
	setup: Setup;
	choices: Choices;
	change: (changes: Partial<Choices>) => void;
}

function Settings({ setup, choices, change }: PartProps) {
	const ring = choices.mode === "ring";
	const [keys, setKeys] = useState(USUAL_SHORTCUT);
	const [listening, setListening] = useState(false);
	const setShortcut = (on: boolean, text: string) => {
		setListening(on);
		setKeys(text);
		change({ shortcut: on ? text.trim() || USUAL_SHORTCUT : "" });
	};
	return (
		<>
			<Pick
				label="Detail"
				hint={
					isFromFile(choices.profile)
						? "If the file has both"
						: choices.detail === "light"
							? "No stacks; costs less"
							: "With call stacks"
				}
				options={[
					["verbose", "Verbose"],
					["light", "Light"],
				]}
				value={choices.detail}
				onPick={(detail) => change({ detail })}
			/>
			<Pick
				label="Record to"
				hint={ring ? "The newest events, in memory" : "Everything, up to the limit"}
				options={[
					["ring", "Ring"],
					["file", "File"],
				]}
				value={choices.mode}
				onPick={(mode) => mode !== choices.mode && change({ mode, size: USUAL_SIZE[mode] })}
			/>
			<Pick
				label={ring ? "Ring size" : "File limit"}
				options={SIZES[choices.mode].map(sizeOption)}
				value={choices.size}
				onPick={(size) => change({ size })}
			/>
			<Pick
				label="Sampling rate"
				options={[
					["100", "100 Hz"],
					["", "1 kHz"],
					["4k", "4 kHz"],
					["8k", "8 kHz"],
				]}
				value={choices.frequency}
				disabled={!takesSamples(setup, choices.profile)}
				onPick={(frequency) => change({ frequency })}
			/>
			<Pick
				label="Buffer per CPU"
				options={["", "4M", "16M", "64M"].map(sizeOption)}
				value={choices.buffer}
				onPick={(buffer) => change({ buffer })}
			/>
			<Setting label="Processes">
				<label class="field grow">
					<input
						aria-label="Processes"
						placeholder="The whole machine, or process ids"
						value={choices.pid}
						onInput={(event) => change({ pid: event.currentTarget.value })}
					/>
				</label>
			</Setting>
			<Setting label="Shortcut" hint={listening ? "Saves at once" : "No keys are watched"}>
				<div class="segments" role="group" aria-label="Shortcut">
					{[false, true].map((on) => (
						<button type="button" aria-pressed={on === listening} onClick={() => setShortcut(on, keys)}>
							{on ? "On" : "Off"}
						</button>
					))}
				</div>
				<label class="field shortcut-keys" hidden={!listening}>
					<input
						aria-label="Keys of the shortcut"
						spellcheck={false}
						placeholder={USUAL_SHORTCUT}
						value={keys}
						onInput={(event) => setShortcut(true, event.currentTarget.value)}
					/>
				</label>
			</Setting>
		</>
	);
}

export function Planner({ firstSetup }: { firstSetup: Setup }) {
	const [setup, setSetup] = useState(firstSetup);
	const [choices, setChoices] = useState(usualChoices);
	const { doing, failure, run } = useLiveAction();
	const status = recordings.latest.value;
	const plan = makePlan(choices, setup, status?.recordings.map(({ name }) => name) ?? []);
	const parts = {
		setup,
		choices,
		change: (changes: Partial<Choices>) => setChoices((old) => ({ ...old, ...changes })),
	};
	const onSubmit = (event: Event) => {
		event.preventDefault();
		void run("start", () => call("start", plan));
	};
	return (
		<form class="box planner" aria-label="New recording" onSubmit={onSubmit}>
			<h2>What do you want to investigate?</h2>
			<Profiles
				setup={setup}
				profile={choices.profile}
				onPick={(profile) => parts.change({ profile })}
				onSetup={setSetup}
			/>
			<Settings {...parts} />
			<button class="button primary large" disabled={status?.access !== "ready" || doing !== ""}>
				<Icon name="record" />
				{doing ? "Starting…" : "Start"}
			</button>
			{failure && <Failure message={failure} />}
			<small>The matching command</small>
			<Command parts={commandFor(plan, setup.folder)} label="Matching command" />
		</form>
	);
}
