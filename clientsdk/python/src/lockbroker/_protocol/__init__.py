"""The client's side of one timed lease, as a state machine with no I/O and no clock.

It mirrors the Go SDK's protocol package. Times are seconds on a clock that never goes back.
"""
