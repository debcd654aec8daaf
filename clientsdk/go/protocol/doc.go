// Package protocol is the client's side of one timed lease, as a state machine with no I/O,
// goroutines or clock. The SDK and the simulation both drive it, and the other SDKs mirror it.
//
// A driver calls [Machine.Start], and then reports what happens: [Machine.Receive] for a message,
// [Machine.Ended] when a stream ends or cannot be opened, [Machine.Wake] once [Machine.WakeAt] has
// come, and [Machine.Release], [Machine.Downgrade], [Machine.Exit] and [Machine.Abandon] for the
// caller. It carries out the returned actions in order, and then reads WakeAt again. The time that
// it passes must never go back, and must be read before the actions are carried out.
//
// The transcripts in clientsdk/testdata show every rule at work, and all SDKs are held to them.
//
// # States
//
//	State       Input                           Then
//	waiting     granted                         confirming, and at once holding if enough is left
//	            expired, deleted, session lost  waiting with a new lease id, if wait allows
//	            any other refusal               done: Refused
//	            no broker (see Retries)         done: Unavailable, or Refused if overloaded
//	            Exit, Abandon                   as for Release
//	confirming  half of a promise is left       holding; the caller is told
//	            less is left                    confirming; send a heartbeat
//	            revoked                         leaving, and in the end LeaseLost
//	            ttl and wait both run out       leaving, and in the end Unavailable
//	            anything else                   as for waiting
//	holding     renewed, granted again          holding; the deadline may move
//	            Exit, Abandon                   holding, with short promises
//	            lost: revoked or deleted        lost; the caller is told, and the stream stays open
//	            other loss, refusal, deadline   done: LeaseLost; the caller is told
//	            a durable one's short deadline  lost, until the deadline that it had before Exit
//	lost        the stream ends, deadline       done: LeaseLost
//	any above   Release                         leaving
//	leaving     a stream is fit for it          releasing; send the release
//	            a refusal, time is up           done: Unavailable, or LeaseLost after a loss
//	releasing   released                        done: Released, or LeaseLost after a loss
//	            the stream fails                releasing; repeat the release
//	            a refusal, time is up           done: Unavailable, or LeaseLost after a loss
//
// Every input first compares the time with the deadline, so a late renewal revives nothing. Once
// the caller has been told of a grant, the lock is never asked for again. From then on the request
// is called a holder here, in whatever state, and until then a waiter.
//
// # Heartbeats
//
// They go four times per ttl, or per the latest valid_for if that is shorter, but 20 ms to 5 s
// apart. A stream that has not been answered gets one within a second. None follows a release or
// a loss.
//
// A stream is silent when a heartbeat or a release has had no answer for a quarter of ttl, kept
// between 50 ms and 5 s. A holder waits at most half of the time until it would give up, and times
// its resume in the same way: only granted answers that, but each renewed with progressing ends a
// silence. Until some broker has taken the request up, the limit is at least 2 s, as connecting
// takes time. A wake-up that comes over 50 ms late means that this process was paused and the
// answer may lie unread, so the wait starts again, once. A driver that carries many leases on one
// call may also start it again whenever that call brings a grant or a release.
//
// # Retries
//
// A stream has failed when it is silent, gets move, ends without a Reason or with one that is
// [Retryable], or ends with LIMIT_EXCEEDED and a retry delay. A holder counts LIMIT_EXCEEDED without
// one too, as another broker may have room. The stream is closed, and the lease resumes at once on
// the best-ranked broker that has not failed in this round, with the latest bookmark of its lease
// id. If the lease id's first stream was only refused with a retry delay, there is nothing to
// resume, and the request is made anew. When every broker has failed in a row, the round is over:
//
//   - A holder tries again until its deadline.
//   - A waiter tries again until its wait has run out, so a try has one round. It is then
//     Unavailable, as only a broker ever says busy. If a retry delay reaches past the end of the
//     wait, it is Refused at once, with LIMIT_EXCEEDED.
//   - A waiter with no limit tries for ever, unless neither it nor its client has ever reached a
//     broker. An answer of NO_ZOOKEEPER or BROKER_STOPPING does not count as reaching one.
//
// The pause between rounds doubles from 10 ms to 250 ms, less a random part of up to half. It is
// four times as long after ttl or 30 s without a broker, unless a holder has under 30 s until it
// would give up. It is at least what is left of the retry delays, plus a random part of that; a
// holder gives that at most half of the time until it would give up.
//
// A resume repeats the scope, with what is left of gives_up_in, until a grant or a Release.
//
// # Releasing
//
// Release also cancels a wait. Nothing resumes after the release message, so it goes only on the
// lease id's first stream or on one that has been answered, and a resume that is under way
// finishes first. A waiter that is between streams resumes at once, or is Released if no broker
// has seen its lease id.
//
// If the stream then fails, the release is repeated as a resume would be. Its first message has
// release set, and with a ticket held_for in place of remaining. A silence that began before the
// release counts, and any other answer starts the wait again. Here move is no failure, but
// HOLDER_UNREACHABLE and LIMIT_EXCEEDED are, and so is INVALID_REQUEST, which comes from a broker
// that is too old to know this form. An unfair request without a ticket has nothing that another
// stream could find, so after Release it ends with its stream.
//
// A waiter allows 1 s and one round for all of this. A holder allows until its deadline, and at
// least 2 s, but starts no round of resumes after its deadline. After 20 s its caller is told
// Overdue, and the rest happens in the background.
//
// # Durable leases
//
// A grant that is not durable, to a request with min_hold or max_hold, is from a broker too old for
// them. It is released, and the outcome is Refused with INVALID_REQUEST. A durable grant changes
// these rules, as its heartbeats are writes and its promise may be hours long:
//
//   - Heartbeats are paced by ttl alone.
//   - INVALID_REQUEST fails a stream: an older broker cannot read the ticket.
//   - Release waits for no resume. Unless the open stream has said granted, the release is repeated
//     on a new one at once.
//   - A loss by REVOKED or ZNODE_DELETED outlasts its stream, so that Release can still pass the lock
//     on. If an answered stream ends so after the release, that is repeated at once.
//   - A holder is at its maximum once its deadline is within 1 s, or a quarter of ttl if that is less,
//     of max_hold after the first granted came. The time left then no longer shortens its wait for
//     an answer, and a LEASE_EXPIRED is put down to the maximum hold.
//
// # Exiting
//
// After Exit a holder's ttl is at most 2 s. It lowers its deadline first, and then sends shorten_ttl
// with every heartbeat: one at once, and one after each granted. Resumes keep the first ttl. Abandon
// also fixes the deadline from before the call as the latest that there will be, and heartbeats stop
// once it is reached again.
package protocol
