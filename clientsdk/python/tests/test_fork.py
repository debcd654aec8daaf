import pytest
from conftest import run_python


@pytest.mark.parametrize("listener", [0, 1], ids=["tcp", "unix"])
def test_a_child_neither_holds_nor_releases(addresses, name, listener):
    program = f"""
        import os, sys, lockbroker

        def raises(kind, call):
            try:
                call()
            except kind:
                return True

        def child(client, lease):
            assert not lease.held
            assert raises(lockbroker.LostError, lease.release)
            assert raises(lockbroker.LostError, client.rlock({name!r}).__enter__)
            assert raises(lockbroker.ForkError, client.lock("other").acquire)
            assert raises(lockbroker.ForkError, lockbroker.Client().health)
            sys.exit()  # through both blocks, and then the interpreter's finalisers

        with lockbroker.Client() as client, client.rlock({name!r}) as lease:
            for _ in range(10):  # What gRPC's threads are doing at the fork varies.
                client.health()
                if os.fork() == 0:
                    child(client, lease)
                assert os.wait()[1] == 0
            assert client.check({name!r}, lease.token)
            lease.downgrade()
            assert lease._driver._channel.stream == 1, "the child disturbed the connection"
        print("kept")
    """
    assert run_python(program, addresses[listener]).stdout == "kept\n"


def test_a_client_that_was_not_used_can_be_inherited(address, name):
    program = f"""
        import os, lockbroker

        client = lockbroker.Client()
        child = os.fork()
        with client, client.lock({name!r} + str(child)) as lease:
            owner = next(s for s in client.watch(lease.name) if s.holders).holders[0].owner
            assert owner.endswith(f"/{{os.getpid()}}")
        assert child == 0 or os.wait()[1] == 0
    """
    run_python(program, address)


def test_a_child_that_exits_leaves_an_idle_connection_alone(addresses, name):
    program = f"""
        import asyncio, os, sys, lockbroker.aio

        run = asyncio.new_event_loop().run_until_complete
        client = lockbroker.aio.Client()
        run(client.health())
        wait, go = os.pipe()
        if os.fork() == 0:
            os.read(wait, 1)
            sys.exit()
        lease = run(client.lock({name!r}).acquire())
        os.write(go, b"!")
        assert os.wait()[1] == 0
        run(lease.downgrade())
        assert lease._driver._channel.stream == 1, "the child disturbed the connection"
        run(client.close())
    """
    run_python(program, addresses[1])
