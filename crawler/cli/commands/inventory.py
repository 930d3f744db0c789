"""`crawler -inventory`."""

from crawler.cli.console import DONE
from crawler.cli.invocation import Call
from crawler.reports.inventory import inventories, lines


def do_inventory(call: Call) -> int:
    found = inventories(call.workspace.base, call.selection())
    if call.console.json:
        call.console.result({"home_pages": list(found)}, ())
        return DONE
    count = 0
    for count, inventory in enumerate(found, 1):
        call.console.result(None, [""] * (count > 1) + list(lines(inventory)))
    if not count:
        call.console.say("the base has no home page")
    return DONE
