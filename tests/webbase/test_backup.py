"""The manual's own lines make a backup and restore it."""

import re
import shutil
from pathlib import Path

from tests.support.harness import Crawler
from tests.support.mariadb import MariaDB
from tests.support.past import Past

MANUAL = (Path(__file__).parents[2] / "docs/operating.md").read_text()


def follow(shell, crawler, start):
    """Run the one line of the manual that begins so, with our base and folder in it."""
    (line,) = re.findall(rf"^    ({re.escape(start)}.*)", MANUAL, re.MULTILINE)
    line = re.sub(r"(?<= )webbase(?![.\w])", crawler.base, line)
    shell.run("sh", "-ec", line.replace("/srv/webbase", str(crawler.dir)))


def test_a_dump_is_restored_on_another_server_under_another_account(shell, serve):
    """Both servers log their changes with GTIDs, and neither account may do more than its base."""
    logging = ("--log-bin=log", "--gtid-strict-mode", "--skip-ssl")
    past = Past(serve)
    with MariaDB(*logging, "--server-id=1", tcp=True) as first:
        crawler = Crawler(shell, first.socket, fork=True)
        crawler.command = ["crawler", "-dir", crawler.dir, "-base", crawler.base]
        first.my_cnf(shell)
        crawler.run("-create")
        past.live_through(crawler)
        follow(shell, crawler, "mysqldump")
        follow(shell, crawler, "rsync -a --delete")
    shutil.rmtree(crawler.dir)

    with MariaDB(*logging, "--server-id=2", tcp=True) as second:
        second.sql("RENAME USER wb@'%' TO heir@'%'")
        second.my_cnf(shell, "user=heir")
        crawler.socket = second.socket
        for start in ("rsync -a backup/", "mysql -e", "grep ", "crawler -create"):
            follow(shell, crawler, start)
        past.check_it_reads_whole(crawler)
        assert crawler.run("-sql", "SELECT COUNT(*) FROM links").stdout
        past.check_it_goes_on(crawler)


def test_a_copy_of_sqlite_is_restored(shell, serve):
    crawler, past = Crawler(shell, None, fork=True), Past(serve)
    past.live_through(crawler)
    follow(shell, crawler, "sqlite3 ")
    follow(shell, crawler, "rsync -a --delete")
    shutil.rmtree(crawler.dir)

    for start in ("rsync -a backup/", "cp ", "crawler -dir /srv/webbase -rehook"):
        follow(shell, crawler, start)
    past.check_it_reads_whole(crawler)
    past.check_it_goes_on(crawler)
