"""What each address hears, and when."""

import json
import ssl
import threading

import lxml.html
import pytest
import trustme

from crawler import Crawler
from crawler.notify import sending
from indexer_hooks import Hook
from tests.support.inboxes import MailServer, received, receiver
from tests.support.servers import Raw, Reply, article, hub, page, town
from webbase import WebbaseError


@pytest.fixture
def update(crawler):
    """Runs in this process, which loads Apprise only once. A URL is registered first."""

    def run(url=None, hooks=None, **how):
        where = {"socket": crawler.socket, "user": "root", "base": crawler.base}
        config = crawler.shell.home / ".config/webbase/config.toml"
        where = where if crawler.socket else {}
        with Crawler(dir=crawler.dir, config=config, hooks=hooks, **where) as library:
            if url:
                library.add(url, **{"depth": -1, "robot_delay": 0, **how})
                how = {}
            return library.update(noheuristics=True, **how)

    return run


@pytest.fixture
def inbox(crawler, serve):
    inbox, address = receiver(serve)
    inbox.table = f'[[notify]]\nurl = "json://{address}"\n'
    crawler.configure(inbox.table)
    return inbox


def told(inbox):
    """The subject and the text of the one message that has come."""
    (message,) = map(json.loads, received(inbox))
    return message["title"], message["message"]


def test_one_message_tells_of_a_runs_changes(crawler, serve):
    site, (inbox, address) = serve(town()), receiver(serve)
    crawler.configure(f'[[notify]]\nurl = "json://{address}"')
    crawler.crawl(site.url())
    received(inbox)
    crawler.refresh()
    assert received(inbox) == []
    site["/parking-permits"] = site.pages["/parking-permits"].replace("120", "150")
    del site["/museum-night"]
    crawler.refresh()
    (message,) = received(inbox)
    assert all(part in message for part in ("parking-permits", "120", "150", "museum-night"))


def test_a_message_that_could_not_be_sent_is_sent_later(crawler, serve):
    site, (inbox, address) = serve(town()), receiver(serve)
    crawler.configure(f'[[notify]]\nurl = "json://staff:sesame-77@{address}"')
    crawler.crawl(site.url())
    inbox["/in"], site["/foster-care"] = Reply("down", 503), article("Foster care", "Evacuate")
    received(inbox)
    run = crawler.run("-update", "-noheuristics", code=3)
    assert "sesame-77" not in run.stderr
    inbox["/in"] = Reply("ok")
    crawler.update()
    (message,) = received(inbox)
    assert "Evacuate" in message


def test_a_message_can_be_limited_to_a_tag_and_to_trouble(crawler, serve):
    ours, theirs, (inbox, address) = serve(hub(2)), serve(hub(2)), receiver(serve)
    crawler.configure(f'[[notify]]\nurl = "json://{address}"\ntags = ["law"]\non = ["attention"]')
    crawler.crawl(ours.url(), "-tag", "public", "-tag", "law")
    crawler.crawl(theirs.url())
    ours["/p0"], theirs["/"] = article("New", "text"), Reply("down", 503)
    crawler.refresh(code=3)
    assert received(inbox) == []
    ours["/"] = Reply("down", 503)
    crawler.refresh(code=3)
    (message,) = received(inbox)
    assert ours.host in message


def test_a_tag_that_no_home_page_has_is_pointed_out(crawler, serve, inbox):
    crawler.configure(f'{inbox.table}tags = ["law", "Lwa"]')
    run = crawler.run("-depth", 0, "-tag", "law", serve(hub(0)).url())
    assert run.stderr.count("which no home page has") == 1 and "Lwa" in run.stderr


def test_a_first_crawl_is_one_line_and_later_pages_are_named(update, serve, inbox):
    site = serve(hub(3))
    update(site.url())
    assert told(inbox)[1] == f"First crawl of {site.url()} added 4 pages."
    site.pages |= {"/": page("home", "p0", "p1", "p2", "new"), "/new": article("Fees", "Ten")}
    update()
    assert f"ADDED\n\nFees\n{site.url('/new')}\n" in (text := told(inbox)[1])
    assert "Ten" in text


def test_the_same_edit_on_many_pages_is_told_once(update, serve, inbox):
    def pages(hours):
        names = [f"/p{n}" for n in range(12)]
        bodies = {name: f"Service {name}</p><p>The desk is open until {hours}." for name in names}
        return {"/": page("home", *names)} | {n: article(n, body) for n, body in bodies.items()}

    site = serve(pages("five"))
    update(site.url())
    received(inbox)
    site.pages |= pages("seven")
    update()
    subject, text = told(inbox)
    assert "12 changed" in subject and "12 pages" in text and text.count("seven") == 1


def test_a_list_shows_its_new_entry_and_not_those_that_it_pushed_on(update, serve, inbox):
    def blog(*entries):
        paths = ["/", "/page/2/", "/page/3/", "/page/4/"][: (len(entries) + 3) // 4]
        pages = {}
        for number, path in enumerate(paths):
            own = entries[4 * number : 4 * number + 4]
            body = "".join(f"<h2>{name}</h2><p>{state}<p>Read more" for name, state in own)
            pages[path] = f"<html><title>Jobs</title>{body}" + "".join(
                f'<a href="{each}"></a>' for each in paths
            )
        return pages

    jobs = [(f"Job{letter}", "Open" if letter < "g" else "Closed") for letter in "abcdefghijkl"]
    site = serve(blog(*jobs))
    update(site.url())
    received(inbox)
    jobs[5] = ("Jobf", "Closed")
    site.pages |= blog(("Lifeguard", "New"), *jobs)
    update()
    subject, text = told(inbox)
    assert "2 changed, 1 added" in subject and "Left out: 1 page where" in text
    edits = {line.strip() for line in text.splitlines() if line.startswith("  ")}
    assert edits - {"+ Read more", "− Read more"} == {"+ Lifeguard", "+ New", "− Open", "+ Closed"}


def test_an_edit_stands_before_the_lists_that_show_a_new_page(update, serve, inbox):
    def home(*names):
        return "<title>News</title>" + "".join(f'<p><a href="{n}">{n}</a>' for n in names)

    site = serve({"/": home("Floods"), "/Floods": page("There is no warning today.")})
    update(site.url())
    received(inbox)
    site["/"], site["/Fair"] = home("Fair", "Floods"), page("Come along.", title="Fair | Town")
    site["/Floods"] = page("There is a warning today.")
    update()
    text = told(inbox)[1]
    assert text.index("a warning") < text.index("+ Fair")


def test_an_edit_is_credited_to_the_post_and_not_to_the_lists_that_quote_it(update, serve, inbox):
    def blog(day, hours):
        entry = f"<p>Posted {hours} hours ago</p><hr><p>The fair is on {day}, by the river.</p>"
        tag, post = '<p><a href="/a-tag">Outings</a>', '<h2><a href="/post">Fair</a></h2>'
        return {
            "/": f"<title>Blog</title><p>Welcome.</p>{post}{entry}{tag}",
            "/a-tag": f"<title>Outings | Blog</title><h1>Outings</h1>{post}{entry}",
            "/post": f"<title>Fair | Blog</title><h1>Fair</h1>{tag}{entry}<p>Bring a coat.",
        }

    site = serve(blog("Monday", 2))
    update(site.url())
    received(inbox)
    site.pages = blog("Friday", 3)
    update()
    text = told(inbox)[1]
    assert text.index(site.url("/post")) < text.index("Friday") < text.index(site.url("/a-tag"))
    assert "hours ago" not in text


def test_ages_reach_the_index_and_are_no_change(crawler, update, serve, inbox):
    def post(age, fee):
        return page(f'Posted <time datetime="2025-03-04">{age}</time></p><p>The fee is {fee}.')

    site = serve({"/": page("home", "/a", "/b"), "/a": post("today", 5), "/b": post("today", 6)})
    update(site.url())
    site.pages |= {"/a": post("yesterday", 5), "/b": post("yesterday", 7)}
    update()
    assert crawler.changes("changed") == site.urls("/b")
    assert crawler.search("yesterday") == site.urls("/a", "/b")


def test_a_deleted_page_is_not_called_an_orphan(update, serve, inbox):
    site = serve(hub(2))
    update(site.url())
    received(inbox)
    site["/"] = page("home", "p0")
    del site["/p1"]
    update()
    assert f"{site.url('/p1')}\n(it is not found)" in told(inbox)[1]


def test_a_move_is_told_with_the_edit_that_came_with_it(crawler, update, serve, inbox):
    site = serve({"/old/": article("Dogs", "The fee is 10 a year.")})
    update(site.url("/old/"))
    received(inbox)
    site["/new/"] = article("Dogs", "The fee is 25 a year.")
    crawler.run("-move", site.url("/old/"), site.url("/new/"))
    update()
    subject, text = told(inbox)
    assert "1 changed, 1 moved on" in subject
    assert f"{site.url('/new/')}\nwas {site.url('/old/')}" in text and "+ The fee is 25" in text


def test_pages_outside_the_index_are_left_out_unless_they_are_home_pages(update, serve, inbox):
    def pages(word):
        hidden = '<meta name="robots" content="noindex">'
        inner = page(f"inner {word}", head=hidden)
        return {"/": page(f"outer {word}", "a", "b", head=hidden), "/a": inner, "/b": page("b")}

    site = serve(pages("one"))
    update(site.url())
    received(inbox)
    site.pages |= pages("two")
    update()
    _, text = told(inbox)
    assert "outer two" in text and "inner" not in text


def test_an_outage_ends_in_one_message_of_what_holds_then(crawler, update, serve, inbox):
    site = serve(hub(3))
    update(site.url())
    received(inbox)
    inbox["/in"] = Reply("down", 503)
    site.pages |= {"/p0": page("second"), "/p1": page("passing"), "/p2": page("libel")}
    assert "[[notify]] 1 could not be told" in update().problems[0]
    last = crawler.sql("SELECT outcome, causes FROM run_log ORDER BY id")[-1]
    assert last["outcome"] == "attention" and "could not be told" in last["causes"]
    crawler.run("-takedown", site.url("/p2"))
    inbox["/in"] = Reply("ok")
    site.pages |= {"/p0": page("third"), "/p1": page("word1")}
    assert not update().needs_a_look
    _, text = told(inbox)
    assert "− leaf word0\n  + leaf third" in text and "taken down" in text
    assert not any(word in text for word in ("second", "passing", "/p1", "libel"))


def test_a_page_that_came_and_went_between_two_messages_is_no_news(update, serve, inbox):
    site = serve(hub(1))
    update(site.url())
    received(inbox)
    home, inbox["/in"] = site.pages["/"], Reply("down", 503)
    site.pages |= {"/": page("home", "p0", "brief"), "/brief": page("brief")}
    assert update().added == 1
    site.pages |= {"/": home, "/brief": Reply("gone", 404)}
    inbox["/in"] = Reply("ok")
    assert update().removed == 1 and received(inbox) == []


def test_each_address_has_its_own_cursor_and_a_corrected_one_keeps_it(
    crawler, update, serve, inbox
):
    site, (other, address) = serve(hub(1)), receiver(serve)
    crawler.configure(f'{inbox.table}[[notify]]\nurl = "json://me:sesame-77@{address}-token-99"')
    (problem,) = update(site.url()).problems
    assert "First crawl" in told(inbox)[1] and "404" in problem
    stored = str(crawler.sql("SELECT * FROM recipients"))
    assert not any(secret in problem + stored for secret in ("sesame-77", "token-99"))
    crawler.configure(f'{inbox.table}[[notify]]\nurl = "json://{address}"')
    update()
    assert "First crawl" in told(other)[1] and received(inbox) == []


def test_attention_is_told_when_it_begins_and_when_it_ends(update, serve, inbox):
    site = serve(hub(1))
    update(site.url())
    received(inbox)
    home, site["/"] = site.pages["/"], Reply("down", 503)
    update()
    subject, text = told(inbox)
    assert "attention needed" in subject and f"{site.url()} could not be loaded" in text
    assert update().needs_a_look and received(inbox) == []
    site["/"] = home
    update()
    assert "back to normal" in told(inbox)[0]


def test_pages_that_went_down_together_are_normal_only_once_they_answer(update, serve, inbox):
    site = serve(hub(12))
    update(site.url())
    received(inbox)
    well = dict(site.pages)
    site.pages |= {f"/p{n}": Reply("broken", 500) for n in range(12)}
    update()
    assert "12 of 13 pages" in told(inbox)[1]
    assert not update().needs_a_look and received(inbox) == []
    site.pages |= well
    update()
    assert "back to normal" in told(inbox)[0]


def test_a_site_with_nothing_to_index_is_not_normal_after_a_run_elsewhere(update, serve, inbox):
    empty, other = serve({"/": '<html><script src="app.js"></script>'}), serve(hub(1))
    update(empty.url())
    assert "gave nothing to index" in told(inbox)[1]
    update(other.url(), tag="other")
    received(inbox)
    update(where_start="tag = 'other'")
    assert received(inbox) == []
    empty.pages |= hub(1)
    update()
    assert "back to normal" in told(inbox)[0]


def test_held_removals_are_told_as_attention_until_they_are_approved(crawler, update, serve, inbox):
    site = serve(hub(14))
    update(site.url())
    received(inbox)
    site.pages = {"/": site.pages["/"]}
    update()
    subject, text = told(inbox)
    assert subject == f"webbase: attention needed on {site.host}"
    assert f"held for {site.url()}: " in text and "-approve" in text
    crawler.run("-approve")
    update()
    assert "back to normal, 14 removed" in told(inbox)[0]


def test_a_notice_is_attention_until_the_pages_return_and_never_a_change(update, serve, inbox):
    site, other = serve(town()), serve(hub(1))
    update(site.url())
    received(inbox)
    site.pages |= dict.fromkeys(list(town())[1:5], page("We are back soon.", title="Closed"))
    update()
    subject, text = told(inbox)
    assert subject == f"webbase: attention needed on {site.host}"
    assert '4 of its pages turned into the same notice, "Closed"' in text
    update(other.url(), tag="other")
    assert told(inbox)[0].startswith("webbase: first crawl")
    update(where_start="tag = 'other'")
    assert not received(inbox)
    site.pages = town()
    update()
    assert told(inbox)[0] == f"webbase: back to normal on {site.host}"


def test_a_run_is_told_of_once_it_is_settled_and_holds_up_no_other(crawler, update, serve, inbox):
    slow, quick = serve(hub(2)), serve(hub(1))
    # Without the rule on notices, which would keep a rewritten page waiting for the others.
    update(slow.url(), tag="slow", connections=1, max_removal=100)
    update(quick.url(), tag="quick")
    received(inbox)
    released = threading.Event()
    slow.pages |= {"/p0": page("early"), "/p1": lambda _: released.wait(60) and page("word1")}
    slow["/"] = page("altered", "p0", "p1")
    running = crawler.start("-update", "-noheuristics", "-where_start", "tag = 'slow'")
    while slow.url() not in crawler.changes("changed"):
        assert running.poll() is None
        released.wait(0.05)
    quick["/p0"] = page("prompt")
    update(where_start="tag = 'quick'")
    _, text = told(inbox)
    assert "prompt" in text and "altered" not in text
    running.kill()
    running.wait()
    released.set()
    update()
    _, text = told(inbox)
    assert "altered" in text and "early" in text and "prompt" not in text


def test_a_failing_hook_silences_no_message(update, serve, inbox):
    class Down(Hook):
        put = delete = commit = None

    with pytest.raises(WebbaseError, match="the hook down failed"):
        update(serve(hub(1)).url(), hooks={"down": Down()})
    assert "First crawl" in told(inbox)[1]


def test_a_receiver_that_never_finishes_is_given_up(update, serve, inbox, monkeypatch):
    monkeypatch.setattr(sending, "SECONDS", 1)
    inbox["/in"] = Raw([b"HTTP/1.1 200 OK\r\nX: ", *[b"x"] * 600], pause=0.1)
    assert "took over 1 s" in update(serve(hub(1)).url()).problems[0]


def test_mail_marks_the_changed_words_and_keeps_crawled_text_as_text(crawler, update, serve):
    site = serve({"/": article("Gebühren", "A permit costs 120 a year.")})
    with MailServer() as server:
        crawler.configure(f'[[notify]]\nurl = "{server.url}"')
        update(site.url())
        site["/"] = article("Gebühren &lt;img src=x&gt;", "A permit costs &lt;b&gt;150 a year.")
        update()
    _, mail = server.mails
    assert mail["Subject"] == f"webbase: 1 changed on {site.host}"
    html = lxml.html.fromstring(mail.get_body("html").get_content())
    assert "120" in html.xpath("//del/text()") and "<b>150" in html.xpath("//ins/text()")
    assert html.xpath("//@href") == [site.url()] and not html.xpath("//img")
    assert "Gebühren <img src=x>" in html.text_content()


def test_mail_with_a_login_waits_for_the_right_password_and_shows_none(shell, serve, tmp_path):
    def run(password, *words, code):
        address = server.url.replace("mailto://", f"mailtos://me:{password}@")
        env = {"MAIL": address, "SSL_CERT_FILE": str(tmp_path / "ca.pem")}
        command = ["crawler", "-config", tmp_path / "config.toml", "-verbose", *words]
        return shell.run(*command, code=code, env=env).stderr

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "config.toml").write_text('[[notify]]\nurl_env = "MAIL"')
    with MailServer(tls, "sesame@77") as server:
        refused = run("sesame-66", "-robot_delay", 0, serve(hub(1)).url(), code=3)
        assert "could not be told" in refused and server.mails == []
        accepted = run("sesame%4077", "-update", code=0)
    (mail,) = server.mails
    assert "first crawl" in mail["Subject"] and "sesame" not in refused + accepted
    stored = [path.read_bytes() for path in shell.home.rglob("*") if path.is_file()]
    assert stored and not any(b"sesame" in each for each in stored)


def test_a_trial_goes_to_each_address_and_names_those_that_fail(crawler, serve):
    assert "no [[notify]]" in crawler.run("-notify_test", code=2).stderr
    inbox, address = receiver(serve)
    tables = ('url_env = "HOOK"', 'url_env = "UNSET"', 'url = "nonesuch://sesame-77"')
    crawler.configure("".join(f"[[notify]]\n{table}\n" for table in tables))
    run = crawler.run("-notify_test", "-babil_crawl", code=3, env={"HOOK": f"json://{address}"})
    assert "trial" in told(inbox)[0] and b"[[notify]] 1" in run.stdout
    assert "2 could not be told: $UNSET is not set" in run.stderr
    assert "3 could not be told" in run.stderr and "sesame-77" not in run.stderr


@pytest.mark.parametrize("field", ["cc", "to"])
def test_a_dead_mailbox_repeats_nothing_to_the_others_and_misses_nothing(
    crawler, update, serve, field
):
    def subjects():
        mails, server.mails = server.mails, []
        return [(mail["To"], mail["Subject"].split()[1]) for mail in mails]

    site = serve(hub(1))
    with MailServer() as server:
        url = server.url + {"to": ",", "cc": "&cc="}[field] + "left@example.org"
        crawler.configure(f'[[notify]]\nurl = "{url}"')
        server.unknown = {"left@example.org"}
        assert "left@example.org" in update(site.url()).problems[0]
        assert update().needs_a_look and subjects() == [("staff@example.org", "first")]
        site["/p0"] = page("a new fee")
        update()
        assert subjects() == [("staff@example.org", "1")]
        crawler.configure(f'[[notify]]\nurl = "{url.replace("left", "right")}"')
        assert not update().needs_a_look and "first crawl" in server.mails[0]["Subject"]
        assert subjects() == [("right@example.org", "1")]


def test_a_backlog_is_shortened_for_a_receiver_that_takes_less(update, serve, inbox):
    site = serve(hub(30))
    update(site.url())
    received(inbox)
    inbox["/in"] = lambda request: Reply("", 413 if len(request.body) > 1500 else 200)
    site.pages |= {f"/p{n}": page(f"word{n} costs {n}") for n in range(30)}
    assert update().needs_a_look and not update().needs_a_look
    assert "30 changed" in told(inbox)[0]


def test_prune_keeps_what_an_address_is_yet_to_hear(crawler, update, serve, inbox):
    site = serve({"/": page("the fee is ten")})
    update(site.url())
    inbox["/in"], site["/"] = Reply("", 500), page("the fee is twelve")
    assert update().needs_a_look
    crawler.run("-prune", 0)
    inbox["/in"] = Reply("ok")
    received(inbox)
    update()
    _, text = told(inbox)
    assert "ten" in text and "twelve" in text
    assert crawler.json("-prune", 0)["versions"] == 1


def test_a_page_in_doubt_is_told_of_once_and_is_no_cause_of_attention(update, serve, inbox):
    site = serve(dict(list(town().items())[1:2]) | {"/": page("home", "/parking-permits")})
    update(site.url())
    told(inbox)
    site["/parking-permits"] = page("Permits are abolished", title="Closed")
    assert not update().needs_a_look
    subject, text = told(inbox)
    assert "1 unconfirmed" in subject and "attention" not in subject
    assert "Permits are abolished" in text
    update()
    assert not received(inbox)
