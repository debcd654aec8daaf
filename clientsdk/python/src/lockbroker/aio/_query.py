"""Lets a task wait for the answers to a query."""

import contextlib
from collections.abc import AsyncGenerator

from lockbroker._query import Query
from lockbroker._round import Question, T
from lockbroker._session import Sessions
from lockbroker.aio._waiting import until


async def ask(sessions: Sessions, question: Question[T]) -> T:
    async with contextlib.aclosing(follow(sessions, question)) as answers:
        return await anext(answers)


async def follow(sessions: Sessions, question: Question[T]) -> AsyncGenerator[T, None]:
    query = Query(sessions.session(), question)
    try:
        query.reactor.post(query.start)
        while True:
            await until(query, query.has_news)
            yield query.take()
    finally:
        if not query.stopped:
            query.reactor.post(query.stop)
