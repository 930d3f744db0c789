"""Which tests a run takes: on which databases, and whether only the quick ones."""

DATABASES = ("sqlite", "mariadb")

MAIN_JOB = "tests/acceptance/test_main_job.py"
"""The quick run takes these tests on both databases, and all others on SQLite alone."""

SLOW_PATHS = (
    "tests/acceptance/",
    "tests/cluster/",
    "tests/fetch/test_real_servers.py",
    "tests/gateway/test_connections.py",
    "tests/gopher/test_gophernicus.py",
    "tests/indexer_hooks/engines/test_opensearch",
    "tests/login/",
    "tests/mirror/test_gromit.py",
    "tests/notify/test_telling.py",
    "tests/pairs/",
    "tests/proofs/",
    "tests/render/",
    "tests/schedule/test_recovery.py",
    "tests/schedule/test_simulation.py",
    "tests/state/links/test_bookmarks.py",
    "tests/state/test_growth.py",
    "tests/webbase/cache/test_s3",
    "tests/webbase/db/test_silence.py",
    "tests/webbase/db/test_tls.py",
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


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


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
