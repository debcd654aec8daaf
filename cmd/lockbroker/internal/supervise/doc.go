// Package supervise runs a command that must be dead, with its descendants, before a lease runs out.
//
// Three processes take part:
//
//	holder ── watchdog ── command
//
// The holder keeps the lease and reports each new deadline. The watchdog, a second copy of the same
// program in a process group of its own, starts the command, so there is no moment at which it does
// not know of it. It ends the command and its descendants when the deadline nears, when the holder says so,
// when the holder dies, and when the command exits and leaves others behind. It needs nothing from
// the holder to do so, which may be stopped or dead.
//
// The watchdog is the same program, started again: this package takes over in its init.
package supervise
