"""Which tests a run takes: on which databases, and whether only the quick ones."""

DATABASES = ("sqlite", "mariadb")


def pytest_addoption(parser):
    parser.addoption("--db", help="only sqlite, only mariadb, or a running server's socket")
    parser.addoption("--index", help="the index engine, if not the default")
    parser.addoption(
        "--quick",
        action="store_true",
        help="leave out the tests marked slow, and on MariaDB all but those marked main_job",
    )


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("--db")
        metafunc.parametrize("database", [chosen] if chosen else DATABASES)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


def _is_quick(item):
    if item.get_closest_marker("slow"):
        return False
    database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
    needs_mariadb = database == "mariadb" or "scratch_mariadb" in item.fixturenames
    return not needs_mariadb or item.get_closest_marker("main_job") is not None
