"""A message as each kind of service gets it, and the tables that name the addresses."""

import re
import tomllib
from collections import Counter

import pytest

from crawler.notify import message
from crawler.notify.news import Item, News
from crawler.notify.sending import Sender
from crawler.reports.differences import compare
from crawler.settings import addresses
from webbase import UsageError

CHATS = {
    "slack": "slack://T1/B2/C3/#news",
    "discord": f"discord://{'1' * 18}/{'a' * 64}",
    "telegram": "tgram://123456789:abcdefg_hijklmnop/123456",
    "mattermost": "mmost://chat.example.org/abcdef",
    "rocket": "rocket://me:secret@chat.example.org/#news",
}


def parse(toml):
    return addresses.parse(tomllib.loads(toml)["notify"])


def written(url, news):
    """Nothing is sent."""
    (address,) = parse(f'[[notify]]\nurl = "{url}"')
    sender = Sender(address)
    return message.body(news, sender.style, lambda body: sender.fits("subject", body))


@pytest.mark.parametrize("url", CHATS.values(), ids=CHATS)
def test_crawled_text_mentions_nobody_and_disguises_no_link(url):
    text = "@everyone <!channel> <@U1> [pay here](https://example.com/)"
    edits = {Item("https://example.org/@all", text): compare("before", text)}
    body = written(url, News(counts=Counter(changed=1), edits=edits))
    assert "everyone" in body and not re.search(r"@\w|<[!@]|\]\(", body)


def test_a_long_message_is_shortened_to_what_the_service_takes():
    edits = {
        Item(f"https://example.org/{n}", "Fees"): compare(f"It costs {n}.", f"It costs {n + 500}.")
        for n in range(300)
    }
    body = written(CHATS["discord"], News(counts=Counter(changed=300), edits=edits))
    assert len(body) < 2000 and f"and {300 - body.count('https://')} more" in body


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
