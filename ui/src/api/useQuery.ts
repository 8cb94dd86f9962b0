import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../widgets/Notices";
import { call, type Call, type Options, type Reply, type Request } from "./client";

export interface Query<C extends Call> {
	/** The latest answer, which is to an earlier request while `stale`. */
	reply: Reply<C> | null;
	error: string | null;
	stale: boolean;
}

/** How long the range must stand still before tables follow it. */
export const SETTLE_MS = 120;

interface QueryOptions extends Omit<Options, "signal"> {
	/**
	 * Requests of one subject differ only in what part of it they show. One that is under way is left to finish, and
	 * then the newest is sent, so pictures keep coming during a long pan and a half-built index is not thrown away.
	 * A new subject cancels the call and drops the answer. Without a subject, every new request cancels the last.
	 */
	subject?: unknown;
}

/** Keeps the answer to a request up to date. A null request has none. */
export function useQuery<C extends Call>(name: C, request: Request<C> | null, options: QueryOptions = {}): Query<C> {
	const key = JSON.stringify(request);
	const subject = options.subject === undefined ? null : JSON.stringify(options.subject);
	const [held, setHeld] = useState({ key: "", subject, reply: null as Reply<C> | null, error: null as string | null });
	const latest = useRef({ key, request });
	latest.current = { key, request };
	const flight = useRef<AbortController | null>(null);

	const send = async (controller: AbortController) => {
		flight.current = controller;
		const delayMs = held.key ? options.delayMs : 0;
		for (let sent = ""; sent !== latest.current.key && latest.current.request;) {
			sent = latest.current.key;
			const outcome = await call(name, latest.current.request, { ...options, delayMs, signal: controller.signal }).then(
				(reply) => ({ reply, error: null }),
				(error: unknown) => ({ reply: null, error: messageOf(error) }),
			);
			if (controller.signal.aborted) return;
			setHeld({ key: sent, subject, ...outcome });
		}
		flight.current = null;
	};

	useLayoutEffect(
		() => () => {
			flight.current?.abort();
			flight.current = null;
		},
		[subject ?? key],
	);
	useLayoutEffect(() => {
		if (request && !flight.current) void send(new AbortController());
	}, [key, subject]);

	if (!request || held.subject !== subject) return { reply: null, error: null, stale: request !== null };
	return { reply: held.reply, error: held.key === key ? held.error : null, stale: held.key !== key };
}
