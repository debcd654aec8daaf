"""The generated messages and stubs of the lockbroker.v1 API."""
