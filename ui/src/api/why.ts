// The calls about a critical path; see docs/why.md.
import type { FlameReply, Range } from "./types";

/** Without a thread, it is about the recorded command. */
export interface Question {
	thread_key?: number;
	tid?: number;
	range?: Range;
}

export interface Cause {
	kind: string;
	name: string; // "program" or "program/thread"
	tid: number | null; // if nearly all of it is one thread's
	place: string; // may be empty
	duration_ns: number;
	count: number;
	details: { text: string; duration_ns: number }[];
	longest: Range;
	/** Of the longest stretch: the waiting threads from the first on, and then the one to blame. */
	chain: { name: string; tid: number; stack: string | null }[];
	waiter_count: number; // if the chain has fewer, those from its middle are left out
}

export interface WhyReply {
	range: Range; // the part of the question's range in which the thread lived
	threads: { key: number; name: string; tid: number; duration_ns: number }[]; // that thread, then the largest shares
	causes: Cause[]; // the largest first
	cause_count: number;
	advice: string[];
	/** By box, in depth-first order. */
	flame: Pick<FlameReply, "labels" | "kinds"> & { depth: number[]; total: number[] };
}

/** Each follows the one before without a gap, and none is shorter than a bucket. */
export interface Piece extends Range {
	thread: number; // its key
	cause: number; // an index in `causes`, or beyond them
	kind: string;
}

export interface WhyApi {
	why: [{ question: Question }, WhyReply];
	why_course: [{ question: Question; range: Range; buckets: number }, Piece[]];
}
