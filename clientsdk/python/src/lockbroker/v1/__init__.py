"""The generated messages of the lockbroker.v1 API."""
