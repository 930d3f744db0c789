"""The job that tries the addresses of the config file."""

from crawler.cli.console import DONE, LOOK
from crawler.cli.invocation import Invocation
from crawler.notify.dispatch import try_all
from webbase import UsageError


def do_notify_test(call: Invocation) -> int:
    if not (addresses := call.workspace.config.addresses):
        raise UsageError("-notify_test: the config file has no [[notify]]; see docs/notifying.md")
    results = []
    for address, failure in try_all(addresses):
        results.append({"address": address.name, "sent": failure is None, "failure": failure})
        if failure:
            call.console.warn(f"{address.name} could not be told: {failure}")
    sent = [f"sent a trial message to {each['address']}" for each in results if each["sent"]]
    call.console.result(results, () if call.console.quiet else sent)
    return DONE if len(sent) == len(results) else LOOK
