// Package protocol is the client's side of one timed lease, as a state machine with no I/O,
// goroutines or clock. The SDK and the simulation both drive it, and the other SDKs mirror it.
//
// A driver calls [Machine.Start], and then reports what happens: [Machine.Receive] for a message,
// [Machine.Ended] when a stream ends or cannot be opened, [Machine.Wake] once [Machine.WakeAt] has
// come, and [Machine.Release] and [Machine.Downgrade] for the caller. It carries out the returned
// actions in order, and then reads WakeAt again. The time that it passes must never go back, and
// must be read before the actions are carried out.
//
// # States
//
//	State       Input                           Then
//	waiting     granted                         confirming, and at once holding if enough is left
//	            expired, deleted, session lost  waiting with a new lease id, if wait allows
//	            any other refusal               done: Refused
//	            no broker (see Retries)         done: Unavailable
//	confirming  half of a promise is left       holding; the caller is told
//	            less is left                    confirming; send a heartbeat
//	            revoked                         releasing, and in the end LeaseLost
//	            ttl and wait both run out       releasing, and in the end Unavailable
//	            anything else                   as for waiting
//	holding     renewed, granted again          holding; the deadline may move
//	            lost: revoked or deleted        lost; the caller is told, and the stream stays open
//	            other loss, refusal, deadline   done: LeaseLost; the caller is told
//	lost        the stream ends, deadline       done: LeaseLost
//	any         Release                         releasing
//	releasing   released                        done: Released, or LeaseLost after a loss
//	            stream ends after release       done: Unavailable, or LeaseLost after a loss
//	            time is up                      the same
//
// Every input first compares the time with the deadline, so a late renewal revives nothing. Once
// the caller has been told of a grant, the lock is never asked for again.
//
// # Heartbeats
//
// They go four times per ttl, or per the latest valid_for if that is shorter, but 20 ms to 5 s
// apart. A stream that has not been answered gets one within a second. None follows a release or
// a loss.
//
// A stream is silent when a heartbeat has had no answer for a quarter of ttl, kept between 50 ms
// and 5 s. A holder waits at most half of the time to its deadline, and times its resume in the
// same way: only granted answers that. Until some broker has been reached the limit is at least
// 2 s, as connecting takes time. A wake-up that comes over 50 ms late means that this process was
// paused and the answer may lie unread, so the wait starts again, once.
//
// # Retries
//
// A stream has failed when it is silent, gets move, or ends with UNAVAILABLE or without a Reason.
// A holder also counts LIMIT_EXCEEDED, as another broker may have room. The stream
// is closed, and the lease resumes at once on the next address. When every address has failed
// in a row, the round is over:
//
//   - A holder tries again until its deadline.
//   - A request that never reached a broker is Unavailable. An answer of NO_ZOOKEEPER or
//     BROKER_STOPPING does not count as reaching one.
//   - Another waiter is Unavailable if wait has run out, or it has been without a broker for ttl.
//     Only a broker ever says busy.
//
// The pause between rounds doubles from 10 ms to 250 ms, less a random part of up to half.
//
// # Releasing
//
// Release also cancels a wait. The release message is sent once, and nothing resumes after it. So
// it goes only on the lease id's first stream or on one that has been answered, and a resume that
// is under way finishes first. A waiter allows 1 s for all of this. A holder allows until its
// deadline, and at least 2 s.
package protocol
