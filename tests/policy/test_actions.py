import pytest

from crawler.policy.action_links import TABLE, action_of
from crawler.policy.scope import Scope
from crawler.policy.traps.views import plain_form, preferred
from crawler.state.home_scopes import Context

ACTS = """
/doku.php?id=start&do=logout&sectok=5f /?title=Fees&action=logout /?page=logout /?q=user/logout
/doLogout.action /account/customer-logout/ /users/sign_in?redirect_to_referer=yes /a?print=pdf
/delete.php?id=3 /page/edit?page_id=3 /course/view.php?id=2&sesskey=ab /tiki-editpage.php?page=a
/pmwiki.php?n=Main.Fees&action=source /memberlist.php?mode=email&u=2 /checkout/cart/delete/id/3/
/logout /accounts/logout/ /users/sign_out /Account/LogOff /logout.php?t=1 /#/logout /logout;sid=1
/ucp.php?mode=logout&sid=1 /?task=user.logout /index.php?logout /shop?mylogout=
/accounts/login/?next=/a /login?ReturnUrl=%2Fa /doku.php?id=a&do=login /?action=register
/index.php?title=Fees&action=edit&section=2 /wiki/Fees?action=history /a?op=delete&id=3
/forum?action=reply&t=3 /a?action=watch /a?view=print /a?print=1 /a?printable=yes /a/?share=email
/shop/?add-to-cart=7 /p?action=add_to_wishlist /cart.php?action=add&product_id=1 /cart/add?id=4
/docs/_sources/venv.rst.txt
/pub/?C=M;O=A /pub/?C=N&O=D /pub/?N=D
/blog/wp-login.php /wp-admin/ /wp-admin/post.php?post=1 /post/?replytocom=4 /?x=1&_wpnonce=ab
/events/?ical=1 /user/login /de/user/password /node/12/edit /node/add /comment/reply/node/3/comment
/book/export/html/7 /administrator/index.php /index.php?option=com_users&view=login
/component/mailto/?link=ab /typo3/index.php /a/@@sharing /_layouts/15/Authenticate.aspx
/Lists/A/EditForm.aspx?ID=1
/wiki/Special:WhatLinksHere/Fees /wiki/Sp%C3%A9cial:Recherche /index.php?title=Special%3AUserLogin
/index.php?title=Fees&action=info /wiki/Fees?veaction=edit /index.php?title=Fees&oldid=3
/w/index.php?oldid=3 /index.php?title=Bins&redirect=no /start?do=backlink /doku.php?id=a&rev=17
/start?do=media&ns= /start?do=index /doku.php?id=a&do=index
/forum/roads-1/topic/create/ /Fees?action=recall&rev=2 /bin/rdiff/Main/WebHome
/pages/viewinfo.action?pageId=1
/posting.php?mode=post&f=2 /viewtopic.php?t=1&sk=a /printthread.php?t=1
/index.php?action=post;topic=3.0 /threads/bins.12/reply?quote=3
/cart/?remove_item=ab /checkout/cart/add/uenc/x/
/customer/account/login/referer/x/
/cart?add=1&id_product=3
/index.php?route=account/wishlist
""".split()  # noqa: SIM905
SHOWS = """
/ /print /print/ /edit /history /about/history /administration/ /admin/ /administrator/ /login
/delete /reply /cart /sort /docs/edit/ /docs/user/login /help/how-to-logout /logout-procedure
/docs/logout.html /guides/sign-off /admin/people/ /doku.php?id=logout
/help/logout/steps /special-needs /special/offers /admin/reports/2024.pdf
/law?action=view&id=3 /law?action=info&id=3 /get?action=download&id=3 /?page=history /?q=logout
/?p=12 /orders?order=2024-17 /files?dir=minutes /gallery?print=etching /a?print=0 /a?share=ordinary
/list?sort=date&page=2 /list?start=20&orderby=name /shop/page/2/?orderby=price /report?rev=2
/index.php?title=Fees /index.php?title=Logout /index.php?title=Category:Waste&pagefrom=B
/wiki/Special:MyLanguage/Fees /wiki/Special:FilePath/Map.pdf /wiki/Talk:Fees /node/12 /user/12
/wp-content/uploads/a.pdf /?wpdmdl=3&download=1&_wpnonce=ab /index.php?option=com_content&id=3
/viewtopic.php?t=1&start=15 /threads/bins.12/page-2 /index.php?topic=3.0 /pub/?C=1
/index.php?route=product/product&product_id=4 /pages/viewpage.action?pageId=1 /a?oldid=17
""".split()  # noqa: SIM905


def test_links_that_act_have_a_row():
    assert [target for target in ACTS if action_of(target) is None] == []


def test_pages_have_none():
    assert {target: row.name for target in SHOWS if (row := action_of(target))} == {}


def test_every_row_is_needed():
    assert set(TABLE) - {action_of(target) for target in ACTS} == set()


def test_with_credentials_a_word_in_a_path_is_enough():
    for target in ("/portal/sign-off", "/admin/content", "/n?mode=delete", "/delete_note?id=1"):
        assert action_of(target, has_credentials=True) and not action_of(target)
    for target in ("/help/delete-account", "/services?topic=trash"):
        assert not action_of(target, has_credentials=True)


def test_other_orders_and_formats_have_a_plain_form():
    views = "orderby=price sort=name&page=1 dir=DESC order=product.price.asc format=txt"
    views += " _sort_desc=id @sort=-date"
    assert {plain_form(f"/a?{query}") for query in views.split()} == {"/a"}
    assert plain_form("/a?id=3&sort_by=date&desc=1") == "/a?id=3"
    pages = "sort=date&page=2 start=20&orderby=name order=2024-17 dir=minutes format=pdf"
    assert {plain_form(f"/a?{query}") for query in pages.split()} == {None}


def test_order_sorts_only_on_a_page_that_gives_it_a_direction():
    orders = ["/a?order=owner", "/a?order=diptera"]
    assert preferred(orders[0], "/a", lambda: orders) == orders[0]
    assert preferred(orders[0], "/a", lambda: [*orders, "/a?order=size&desc=1"]) == "/a"


def test_a_redirect_may_lead_through_a_gate_but_not_out():
    assert action_of("/login?next=/a", by_redirect=True) is None
    assert action_of("/logout", by_redirect=True)
    assert action_of("/wp-login.php?redirect_to=/a", by_redirect=True)


@pytest.mark.parametrize(
    ("allow", "path", "is_refused"),
    [
        ("/blog/wp-admin/", "/blog/wp-admin/about.php", False),
        ("/pub/?C=M;O=A", "/pub/?C=M;O=A", False),
        ("/blog/", "/blog/wp-login.php?action=logout", True),
        ("/index.php", "/index.php?title=Fees&action=delete", True),
    ],
)
def test_allow_admits_an_action_only_by_naming_it(allow, path, is_refused):
    rules = Context().rules(f'{{"depth": -1, "allow": "{allow}"}}', for_this_run=False)
    refusal = Scope("http://h/", "http://h/", rules).action(f"http://h{path}", 2, 0)
    assert bool(refusal) == is_refused
