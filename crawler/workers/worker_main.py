"""A worker process: it takes tasks from its standard input, and answers there.

Both are pickles. Each answer comes after its length, so that the pool can tell when it is whole.
"""

import os
import pickle
import resource

# These load while the first body is still on its way.
import crawler.extract.html.page  # noqa: F401
from crawler.workers.tasks import Greeting
from webbase import WebbaseError
from webbase.cache import open_cache


def serve() -> None:
    with open(0, "rb", buffering=1 << 18) as tasks, open(os.dup(0), "wb") as answers:
        try:
            greeting: Greeting = pickle.load(tasks)
            cache = open_cache(greeting.directory, greeting.cache_url)
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or soft > greeting.memory:
                resource.setrlimit(resource.RLIMIT_DATA, (greeting.memory, hard))
            # The crawl and the database feed the workers, and so must not wait for them.
            os.nice(5)
            while True:
                task = pickle.load(tasks)
                try:
                    answer: object = task.perform(cache, greeting.seconds)
                except WebbaseError as error:
                    answer = error
                data = pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
                answers.write(len(data).to_bytes(8) + data)
                answers.flush()
        except (EOFError, pickle.UnpicklingError, ConnectionError):
            os._exit(0)
