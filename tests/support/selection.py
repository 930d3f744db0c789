"""Which tests a run takes, on which databases, and in what order."""

from zlib import crc32

import pytest

DATABASES = ("sqlite", "mariadb")

MAIN_JOB = "tests/acceptance/test_main_job.py"
"""The quick run takes these tests on both databases, and all others on SQLite alone."""

SLOW_PATHS = (
    "tests/acceptance/",
    "tests/cluster/",
    "tests/fetch/test_real_servers.py",
    "tests/gateway/test_connections.py",
    "tests/gateway/test_pacing.py",
    "tests/gopher/test_gophernicus.py",
    "tests/indexer_hooks/engines/test_opensearch",
    "tests/indexer_hooks/feed/test_upkeep.py",
    "tests/indexer_hooks/test_builtin.py",
    "tests/login/",
    "tests/mirror/test_gromit.py",
    "tests/notify/test_telling.py",
    "tests/pairs/",
    "tests/proofs/",
    "tests/render/",
    "tests/schedule/test_alarms.py",
    "tests/schedule/test_recovery.py",
    "tests/schedule/test_simulation.py",
    "tests/state/links/test_bookmarks.py",
    "tests/state/test_growth.py",
    "tests/survey/",
    "tests/web/test_dashboard.py",
    "tests/web/test_privacy.py",
    "tests/web/test_public.py",
    "tests/web/test_serving.py",
    "tests/webbase/cache/test_s3",
    "tests/webbase/db/test_file_locks.py",
    "tests/webbase/db/test_shortage.py",
    "tests/webbase/db/test_silence.py",
    "tests/webbase/db/test_tls.py",
    "tests/webbase/test_backup.py",
    "tests/webbase/test_upgrade.py",
)
"""What the quick run leaves out, besides single tests that are marked `slow`."""

SLOW_FIXTURES = {"browser", "real", "scratch_mariadb"}


def pytest_addoption(parser):
    parser.addoption("--db", help="only sqlite, only mariadb, or a running server's socket")
    parser.addoption("--index", help="the index engine, if not the default")
    parser.addoption("--quick", action="store_true", help="only the mechanisms and the main job")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("--db")
        metafunc.parametrize("database", [chosen] if chosen else DATABASES)


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the groups in its own hook.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    if hasattr(config, "workerinput"):
        _arrange_for_workers(items)


def _arrange_for_workers(items):
    """Keep together the tests that share a module's fixture, and mix all the others.

    In the order of the files, all workers would reach the tests that mostly wait at one time.
    """
    shared = [item for item in items if _has_module_fixture(item)]
    for item in shared:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    single = [item for item in items if not _has_module_fixture(item)]
    items[:] = shared + sorted(single, key=lambda item: crc32(item.nodeid.encode()))


def _has_module_fixture(item):
    return any(each[-1].scope == "module" for each in item._fixtureinfo.name2fixturedefs.values())


def _is_quick(item):
    if item.nodeid.startswith(MAIN_JOB):
        return True
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return not (
        item.get_closest_marker("slow")
        or item.nodeid.startswith(SLOW_PATHS)
        or SLOW_FIXTURES.intersection(item.fixturenames)
        or parameters.get("database") == "mariadb"
    )
