// The calls of the recorder page, which `view` serves for a folder. Each trace's viewer is at `traces/NAME/`.

type None = Record<string, never>;

export interface Profile {
	name: string;
	about: string;
	sources: string[];
	unsupported: string[]; // what it names that has no meaning on Linux
}

/** A .wprp file in the folder. Its profiles are named FILE!NAME. */
export interface ProfileFile {
	name: string;
	profiles: Profile[];
	problem: string | null;
}

export interface Setup {
	folder: string;
	profiles: Profile[];
	files: ProfileFile[];
}

/** Sizes, rates, processes and keys are as `wholetrace start` takes them. "" is the default. */
export interface Plan {
	name: string;
	profile: string; // one of the setup's
	detail: "verbose" | "light";
	mode: "ring" | "file";
	size: string; // of the ring, or the file's limit
	frequency: string;
	buffer: string;
	pid: string;
	shortcut: string;
}

/** The members of `wholetrace status --format json`; figures are null while it starts or does not answer. */
export interface Recording {
	name: string;
	state: "starting" | "recording" | "finishing" | "ended" | "crashed" | "not answering";
	mode: "ring" | "file" | "circular" | "rotate";
	foreground: boolean;
	scope: string;
	sources: string;
	stacks: string;
	left_out: string;
	file: string;
	shortcut: string;
	shortcut_folder: string;
	remark: string;
	figures: {
		age_ns: number;
		held_ns: number;
		size: number;
		size_limit: number;
		events: number;
		lost_events: number;
		lost_stacks: number;
		gaps: number;
		recorder_cpu_ns: number;
		recorder_memory: number;
	} | null;
}

export type Elevator = "pkexec" | "sudo";

export interface Recordings {
	/** Whether the part that runs as root is there. */
	access: "none" | "asking" | "ready";
	problem: string; // why it is not, if that was tried
	elevators: Elevator[];
	has_terminal: boolean; // where sudo can ask for a password
	notice: string; // the latest news of a recording that crashed
	recordings: Recording[];
}

export interface SavedTrace {
	name: string;
	size: number;
	modified_s: number; // since 1970
	length_ns: number | null; // null until it has been read, and if it cannot be
	finished: boolean;
	problem: string | null;
	has_notes: boolean;
	description: string; // the first paragraph of its notes, or else its last mark
}

export interface RecorderApi {
	setup: [None, Setup];
	/** Copies a .wprp file, whose bytes are in hex, to the folder. It replaces nothing. */
	adopt: [{ name: string; hex: string }, Setup];

	recordings: [None, Recordings];
	/** Returns at once; `recordings` tells what comes of it. */
	elevate: [{ with: Elevator }, None];
	start: [Plan, None];
	save: [{ name: string; note: string }, { file: string }];
	stop: [{ name: string; note: string }, { file: string }];
	cancel: [{ name: string }, None];

	/** Newest first. `count` includes those beyond the limit. */
	traces: [None, { traces: SavedTrace[]; count: number }];
	notes: [{ name: string }, { text: string }];
	/** Blank text removes the file of notes. */
	annotate: [{ name: string; text: string }, None];
	rename: [{ name: string; to: string }, None];
	delete: [{ name: string }, None];
}
