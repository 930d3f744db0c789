from tests.support.harness import (  # noqa: F401
    crawler,
    gopher,
    mysql_socket,
    scratch_mariadb,
    serve,
    shell,
)
from tests.support.selection import (  # noqa: F401
    pytest_addoption,
    pytest_collection_modifyitems,
    pytest_generate_tests,
)
from tests.support.software import real  # noqa: F401
