"""Lets the conformance scenarios drive the Python SDK, with threads or with --asyncio."""

import asyncio
import sys

import with_asyncio
import with_threads

if "--asyncio" in sys.argv:
    asyncio.run(with_asyncio.serve())
else:
    with_threads.serve()
