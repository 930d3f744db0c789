"""A worker process: it takes tasks from its standard input, and answers there."""

import os
import resource

# These load while the first body is still on its way.
import crawler.extract.html.page
import crawler.workers.tasks  # noqa: F401
from crawler.workers.messages import Greeting, frame, receive
from webbase import WebbaseError
from webbase.cache import open_cache


def serve() -> None:
    with open(0, "rb", buffering=1 << 18) as tasks, open(os.dup(0), "wb") as answers:
        try:
            greeting: Greeting = receive(tasks)
            cache = open_cache(greeting.directory, greeting.cache_url)
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or soft > greeting.memory:
                resource.setrlimit(resource.RLIMIT_DATA, (greeting.memory, hard))
            # The crawl and the database feed the workers, and so must not wait for them.
            os.nice(5)
            while True:
                task = receive(tasks)
                try:
                    answer: object = task.perform(cache, greeting.seconds)
                except WebbaseError as error:
                    answer = error
                answers.write(frame(answer))
                answers.flush()
        except (EOFError, ConnectionError):
            os._exit(0)
