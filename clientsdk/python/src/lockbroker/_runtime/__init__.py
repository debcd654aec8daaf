"""How the SDK lives in someone else's process.

All I/O and every state machine run on one real thread, the reactor. Callers post work to it, and
wait in their own way: as a thread, a greenlet or a task. The reactor never runs their code and
never waits for them, so nothing that they do delays a heartbeat.
"""
