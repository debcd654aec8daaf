"""The client's side of gRPC, on h2. It all runs on the reactor.

grpcio's native core does not survive a fork, blocks green threads, has settings that the whole
process shares, and closes sockets when it sees fit, which on a Unix socket frees locks.
"""
