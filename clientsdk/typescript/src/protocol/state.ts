/** In the order of a lease's life. */
export enum State {
  Waiting,
  Confirming,
  Holding,
  Lost,
  /** The release waits for a stream that is fit for it. */
  Leaving,
  /** The release has been sent. */
  Releasing,
  Done,
}
