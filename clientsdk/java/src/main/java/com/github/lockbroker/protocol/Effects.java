package com.github.lockbroker.protocol;

import com.github.lockbroker.v1.Reason;

/** What a {@link Machine} tells its caller. No method may block, or give the machine another input. */
public interface Effects {
  /** Tells the caller its place in the queue. */
  void queued(int position);

  /** Tells the caller that it holds the lock. */
  void granted();

  /** Says that a holder's deadline has moved. An exit moves it back. */
  void extended();

  /** Tells the caller that its hold is now shared. */
  void downgraded();

  /** Tells the caller to stop using the lock. */
  void lost(Reason reason);

  /** Tells the caller to wait no longer for its release, which goes on. */
  void overdue();

  /** Comes last. The reason is REASON_UNSPECIFIED if there is none. */
  void done(Outcome outcome, Reason reason);
}
