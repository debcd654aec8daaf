"""Lets the conformance scenarios drive the SDK: with threads, --asyncio, --gevent or --forked."""

import atexit
import sys

if "--gevent" in sys.argv:
    from gevent import monkey

    monkey.patch_all()

import common
import with_threads

atexit.register(common.work_on_at_exit)  # before the SDK's handler, so that it runs after

if "--asyncio" in sys.argv:
    import with_asyncio

    with_asyncio.main()
elif "--gevent" in sys.argv:
    from gevent.fileobject import FileObjectPosix

    with_threads.serve(FileObjectPosix(sys.stdin.fileno(), "rb"))
else:
    if "--forked" in sys.argv:
        import forking

        forking.become_a_child()
    with_threads.serve(sys.stdin.buffer)
