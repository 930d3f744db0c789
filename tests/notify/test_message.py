"""A message as each kind of service gets it, and the tables that name the addresses."""

import json
import re
import tomllib
from collections import Counter

import pytest

from crawler.notify import message
from crawler.notify.digest import Digest, NamedPage
from crawler.notify.sending import MessageSender
from crawler.reports.differences import compare
from crawler.settings import notify_table
from webbase import UsageError

CHATS = {
    "slack": "slack://T1/B2/C3/#news",
    "discord": f"discord://{'1' * 18}/{'a' * 64}",
    "telegram": "tgram://123456789:abcdefg_hijklmnop/123456",
    "mattermost": "mmost://chat.example.org/abcdef",
    "rocket": "rocket://me:secret@chat.example.org/#news",
}


def parse(toml):
    return notify_table.parse(tomllib.loads(toml)["notify"])


def sender_for(url):
    (address,) = parse(f'[[notify]]\nurl = "{url}"')
    return MessageSender(address)


def written(url, news):
    """Nothing is sent."""
    sender = sender_for(url)
    return message.body(news, sender.style, lambda body: sender.fits("subject", body))


@pytest.mark.parametrize("url", CHATS.values(), ids=CHATS)
def test_crawled_text_mentions_nobody_and_disguises_no_link(url):
    text = "@everyone <!channel> <@U1> [pay here](https://example.com/)"
    edits = {NamedPage("https://example.org/@all", text): compare("before", text)}
    body = written(url, Digest(counts=Counter(changed=1), edits=edits))
    assert "everyone" in body and not re.search(r"@\w|<[!@]|\]\(", body)


def test_a_long_message_is_shortened_to_what_the_service_takes():
    edits = {
        NamedPage(f"https://example.org/{n}", "Fees"): compare(
            f"It costs {n}.", f"It costs {n + 500}."
        )
        for n in range(300)
    }
    body = written(CHATS["discord"], Digest(counts=Counter(changed=300), edits=edits))
    assert len(body) < 2000 and f"and {300 - body.count('https://')} more" in body


def test_a_message_fits_a_self_hosted_ntfy_in_any_script():
    edits = {
        NamedPage(f"https://example.org/{n}", "Пошлины " * 9): compare(
            f"Цена {n}", f"Цена {n + 500}"
        )
        for n in range(50)
    }
    body = written("ntfy://example.org/news", Digest(counts=Counter(changed=50), edits=edits))
    assert 1000 < len(body.encode()) < 4096 and len(json.dumps(body)) < 8000


@pytest.mark.parametrize("url", [CHATS["rocket"], "workflow://example.org/a/b", "gchat://w/k/t"])
def test_links_reach_a_service_that_takes_only_markdown_whole(url):
    links = ["https://my-town.example.org/dog_fees.html?a=1", "https://example.org/_b_/~c"]
    edits = {
        NamedPage(link, "Fees"): compare("before", "see https://example.org/a_b") for link in links
    }
    body = written(url, Digest(counts=Counter(changed=2), edits=edits))
    sender = sender_for(url)
    sent = sender._service.dialect_convert(body, sender.style.format)
    assert sender.style.format == "markdown" and "\\" not in sent
    assert all(link in sent for link in [*links, "https://example.org/a_b"])


@pytest.mark.parametrize(
    "url",
    [
        "mailgun://me@example.org/key",
        "sendgrid://key:me@example.org",
        "ses://me@example.org/a/b/us-east-1",
    ],
)
def test_a_mail_service_gets_the_mail_style(url):
    edits = {NamedPage("https://example.org/", "Fees"): compare("It is 120", "It is 150")}
    assert "150</ins>" in written(url, Digest(counts=Counter(changed=1), edits=edits))


def test_apprise_waits_60_seconds_unless_the_address_says_otherwise():
    assert sender_for("json://example.org")._service.request_timeout == (60, 60)
    assert sender_for("json://example.org?rto=5")._service.request_timeout == (60, 5)


def test_tables_with_one_address_are_one_address_whatever_its_password():
    (address,) = parse(
        '[[notify]]\nurl = "json://me:sesame@example.org/?pass=a"\ntags = "law"\n'
        '[[notify]]\nurl = "json://me:two@example.org/?pass=b"\non = ["attention"]'
    )
    assert address.wants("added", ["law"]) and address.wants("attention", [None])
    assert not address.wants("added", [None]) and "sesame" not in repr(address)


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[notify]\nurl = "json://sesame"', "double brackets"),
        ('[[notify]]\ntags = ["law"]', "either url or url_env"),
        ('[[notify]]\nurl = "sesame@example.org"', "Apprise address"),
        ('[[notify]]\nurl_env = "json://sesame"', "name of a variable"),
        ('[[notify]]\nurl = "json://sesame"\non = ["change"]', "on takes added, changed"),
        ('[[notify]]\nurl = "json://sesame"\ntags = []', "one or more"),
        ('[[notify]]\nurl = "json://sesame"\ntag = "law"', "unknown key"),
    ],
)
def test_a_wrong_table_is_named_without_its_secret(toml, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        parse(toml)
    assert "sesame" not in str(raised.value)
