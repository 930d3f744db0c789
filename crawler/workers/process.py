"""The process that reads bodies."""

import os
import resource

import crawler.extract.html.page  # noqa: F401  (while the first body is still on its way)
from crawler.workers.messages import Greeting, frame, receive
from crawler.workers.tasks import perform
from webbase import WebbaseError
from webbase.cache import open_cache


def serve() -> None:
    with open(0, "rb", buffering=1 << 18) as tasks, open(os.dup(0), "wb") as answers:
        try:
            greeting: Greeting = receive(tasks)
            cache = open_cache(greeting.directory, greeting.cache_url)
            cap_memory(greeting.memory)
            # The crawl and the database feed the workers, and so must not wait for them.
            os.nice(5)
            while True:
                task = receive(tasks)
                try:
                    answer: object = perform(cache, task, greeting.seconds)
                except WebbaseError as error:
                    answer = error
                answers.write(frame(answer))
                answers.flush()
        except (EOFError, ConnectionError):
            os._exit(0)


def cap_memory(most: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > most:
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
