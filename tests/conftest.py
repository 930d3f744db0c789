from tests.support.harness import (  # noqa: F401
    crawler,
    gopher,
    mysql_socket,
    pytest_addoption,
    pytest_generate_tests,
    scratch_mariadb,
    serve,
    shell,
)
from tests.support.software import real  # noqa: F401
