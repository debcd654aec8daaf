"""The SDK's logger. A handler may block, so the reactor has a host do its logging."""

import logging

logger = logging.getLogger("lockbroker")
