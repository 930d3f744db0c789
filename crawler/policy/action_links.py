"""Links that do something: the table behind the reason `action`.

A wrong row loses pages for good, where a missing one only costs requests. So a row needs a
parameter, or a path that only the software in question writes. A word in a path is not enough:
`/print`, `/guides/sign-off` and `/admin/people/` are pages. With credentials a missing row ends the
session or costs the site its data, so there a word for logging out or deleting is enough.
"""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

from crawler.extract.html import delete_labels


@dataclass(frozen=True)
class Action:
    """A row of the table. Its patterns are matched in any case, once escapes are decoded."""

    name: str
    path: str = ""
    """To be found in the path."""
    query: str = ""
    """Patterns apart by spaces. Each must match one whole `name=value` of the query."""
    unless: str = ""
    """To be found nowhere in path and query."""
    by_redirect: bool = False
    """Whether a redirect may lead there: the server may have the page nowhere else."""

    def matches(self, path: str, parameters: list[str]) -> bool:
        return (
            _pattern(self.path).search(path) is not None
            and all(any(map(_pattern(one).fullmatch, parameters)) for one in self.query.split())
            and not (self.unless and _pattern(self.unless).search("&".join([path, *parameters])))
        )


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_VERB = "(action|act|do|op|task|cmd)="
_SCRIPT_NAME = r"\.(php|as[ph]x?|js[pf]|cgi|pl|cfm|do|action)"
_SCRIPT = f"({_SCRIPT_NAME})?"
_LOG_OUT = "(log|sign)[-_]?(out|off)"
_ACCOUNT = "(account|user|member|customer|auth|session)"
_LOG_OUT_PATH = rf"/((do|{_ACCOUNT})[-_]?)?{_LOG_OUT}{_SCRIPT}(/[\da-f]*)?$"
_SUBJECT = "(q|s|query|search|tag|title|id)"
"""A parameter that says what to look for or to show, which may be the words "log out"."""
_LOG_IN = "(log|sign)[-_]?(in|on|up)"
_WAY_BACK = "(next|came_from|destination|dest|back|goto|continue|(redirect|return)[a-z_-]*)=.*"
_SPECIAL = (
    "(special|spezial|spécial|especial|speciale|speciaal|specjalna|speciální|speciális|speciel"
    "|spesial|toiminnot|arbennig|özel|служебная|спеціальна|特別|特殊|특수):"
)
_LEADS_TO_CONTENT = ":(MyLanguage|Meine_Sprache|MaLangue|FilePath|Dateipfad|Redirect|AllPages)"
# Drupal's paths are plain words, so they count only at the root or below a language.
_DRUPAL = r"^(/index\.php)?(/[a-z]{2}(-[a-z]+)?)?"

TABLE = (
    # Any site
    Action("log out", path=rf"(^|#|/{_ACCOUNT}s?){_LOG_OUT_PATH}|/{_LOG_OUT}{_SCRIPT_NAME}$"),
    Action("log out", query=rf"(?!{_SUBJECT}=)[\w-]+=(\w+[./])?{_LOG_OUT}"),
    Action("log out", query="q=user/logout"),
    Action("log out", query=f"(my|customer-)?{_LOG_OUT}(=.*)?"),
    Action("log in", path=rf"/{_LOG_IN}(_form)?{_SCRIPT}/?$", query=_WAY_BACK, by_redirect=True),
    Action("log in", query=f"{_VERB}({_LOG_IN}|register|lost_?password)", by_redirect=True),
    Action("edit or delete", query=f"{_VERB}(edit|delete|remove|trash|revert|rename|upload)"),
    Action("edit or delete", path=f"/(edit|delete){_SCRIPT}$", query=r"\w*id=\d+"),
    Action("history", query=f"{_VERB}(history|revisions|diff)"),
    Action("reply", query=f"({_VERB}|mode=)(reply|quote|new_?topic|add_?comment)"),
    Action("subscribe or vote", query=f"{_VERB}((un)?(subscribe|watch|like)|vote)"),
    Action("print", query=f"({_VERB}|(view|mode|format|layout|output)=)print(able|page)?"),
    Action("print", query="print(able|view|er_?friendly)?(=(1|y|yes|true|on|print|pdf))?"),
    Action("share", query="share=(e?mail|facebook|twitter|x|linkedin|reddit|pinterest|whatsapp)"),
    Action("add to cart", query="add[-_]?to[-_]?(cart|basket|bag|wish_?list|compare)(=.*)?"),
    Action("add to cart", query=rf"{_VERB}(add[-_]?to[-_]?\w+|add_product|buy_now)"),
    Action("add to cart", path=r"/(cart|basket)(\.php)?/?$", query=f"{_VERB}(add|update)"),
    Action("add to cart", path=r"/(cart|basket|wishlist)/(add|remove|change)(/\d.*)?$"),
    Action("Sphinx: a page's source", path=r"/_sources/.+\.(txt|rst|md|ipynb)$"),
    # Directory listings
    Action("sort a listing (Apache, nginx, lighttpd)", query="C=[NMSDT] O=[AD]"),
    Action("sort a listing (old Apache)", path="/$", query="[NMSD]=[AD]", unless="&.*&"),
    # Content management
    Action("WordPress: log in", path=r"/wp-(login|signup|register|activate)\.php$"),
    Action("WordPress: administration", path=r"/wp-admin(/|$)|/(xmlrpc|wp-comments-post)\.php$"),
    Action("WordPress: reply", query=r"replytocom=\d+"),
    Action("WordPress: signed action", query="_wpnonce=.+", unless="download"),
    Action("WordPress: add to calendar", query="(outlook-)?ical=1"),
    Action("Drupal: log in", path=f"{_DRUPAL}/user/(login|register|password)$"),
    Action("Drupal: edit", path=r"/(node|comment|user|media|term)/\d+/(edit|delete|revisions)\b"),
    Action("Drupal: edit", path=f"{_DRUPAL}/node/add(/|$)"),
    Action("Drupal: reply", path=r"/comment/reply/(node/)?\d"),
    Action("Drupal: print", path=r"/(print|printmail|printpdf)/node/\d|/book/export/html/\d"),
    Action("Joomla: administration", path=r"/administrator/index\.php$"),
    Action("Joomla: log in or mail", query="option=com_(users?|mailto)"),
    Action("Joomla: log in or mail", path="/component/(users|mailto)(/|$)"),
    Action("TYPO3: administration", path=r"/typo3/(index\.php|login|main|module/.*)$"),
    Action("Plone: edit or log in", path="/(@@(edit|sharing|historyview|register)|sendto_form)$"),
    Action("SharePoint: administration", path=r"/_layouts/(\d+/)?(authenticate|settings)\.aspx$"),
    Action("SharePoint: edit", path=r"/(EditForm|NewForm|Forms/Upload)\.aspx$"),
    Action("Moodle: signed action", path=r"\.php$", query="sesskey=.+"),
    # Wikis
    Action("MediaWiki: special page", path=f"/{_SPECIAL}", unless=_LEADS_TO_CONTENT),
    Action("MediaWiki: special page", query=f"title={_SPECIAL}.*", unless=_LEADS_TO_CONTENT),
    Action(
        "MediaWiki: page tool",
        query="title=.+ action=(info|raw|purge|credits|submit|rollback|(un)?protect|formedit"
        "|markpatrolled|pagevalues)",
    ),
    Action("MediaWiki: page tool", query="veaction=edit(source)?|mobileaction=toggle_view_.*"),
    Action("MediaWiki: old version", query=r"oldid=\d+ (title|diff)=.*"),
    Action("MediaWiki: old version", path=r"/index\.php$", query=r"(oldid|diff)=(\d+|prev|next)"),
    Action("MediaWiki: page of a redirect", query="title=.+ redirect=no"),
    Action("DokuWiki: page tool", query="do=(backlink|recent|resendpwd|export_(raw|xhtml|pdf))"),
    Action("DokuWiki: page tool", path=r"/doku\.php", query=r"do=(media|admin|profile)|rev=\d+"),
    Action("DokuWiki: page tool", path=r"/(doku\.php|[^/.]+)$", query="do=index"),
    Action("DokuWiki: page tool", query="do=media (ns|image)=.*"),
    Action("MoinMoin: page tool", query="action=(recall|(Like|Rename|Delete|Copy)Pages?)"),
    Action("PmWiki: page tool", query=r"n=\w+\.\w+ action=(source|attr|search)"),
    Action(
        "Tiki: page tool", path=r"/tiki-(editpage|pagehistory|print|removepage|login_scr)\.php$"
    ),
    Action("TWiki, Foswiki: page tool", path="/bin/(edit|attach|rdiff|oops|rename|manage)/.+/"),
    Action(
        "Confluence: page tool",
        path=r"/(login|(edit|copy|create|remove)page|viewpreviousversions|diffpages\w*|viewinfo"
        r"|viewpagesrc|pdfpageexport)\.action$",
    ),
    # Forums
    Action("forum: write a post", path=r"/forums?/.*\d/(topic|post)/create/?$"),
    Action("phpBB: post or account", path=r"/(posting|ucp|mcp)\.php$", query="(mode|i)=.+"),
    Action("phpBB: post or account", path=r"/memberlist\.php$", query="mode=(contactadmin|email)"),
    Action("phpBB: sort or mark", path=r"/view(forum|topic)\.php$", query="s[kd]=[a-z]|watch=.+"),
    Action(
        "vBulletin, MyBB: post or print",
        path=r"/(newreply|newthread|editpost|printthread|sendmessage|sendthread)\.php$",
    ),
    Action("SMF: post or account", query=r"action=(post|notify|markasread) (topic|board)=[\d.]+"),
    Action("XenForo: post", path=r"/(threads|posts)/([^/]*\.)?\d+/(reply|edit|report|react)/?$"),
    # Shops
    Action("WooCommerce: change the cart", query="(remove_item|undo_item|wc-ajax)=.+"),
    Action(
        "Magento: cart or list",
        path="/(checkout/cart|product_compare|wishlist/index)/(add|delete)/",
    ),
    Action("Magento: log in", path="/customer/account/(login|create|forgotpassword)(/|$)"),
    Action("PrestaShop: cart", query=r"(add|delete)=1 id_product=\d+"),
    Action("OpenCart: cart or account", query=r"route=(checkout|account)/.+|route=product/compare"),
)
_NEEDING_NO_QUERY = [action for action in TABLE if not action.query]
_WITH_CREDENTIALS = (
    Action("log out, with credentials", path=_LOG_OUT_PATH),
    Action(
        "Drupal: administration, with credentials",
        path=f"{_DRUPAL}/admin/(content|structure|appearance|modules|config|people|reports)(/|$)",
        unless=r"\.\w+$",
    ),
    Action("delete, with credentials", path=f"/{delete_labels.WORDS}{_SCRIPT}(/|$)"),
    Action("delete, with credentials", query=rf"{delete_labels.WORDS}(\[.*\])?(=.*)?"),
    Action("delete, with credentials", query=f"({_VERB}|(mode|_?method|a)=){delete_labels.WORDS}"),
    Action(
        "delete, with credentials", path=rf"/{delete_labels.WORDS}[_-][^/]*$", query=r"\w*id=\d+"
    ),
)
LABELLED_DELETE = Action("labelled delete, with credentials")


def action_of(
    target: str, *, by_redirect: bool = False, has_credentials: bool = False
) -> Action | None:
    """The first row that a path with its query matches."""
    path, _, query = target.partition("?")
    path = unquote(path.partition(";")[0])
    parameters = [unquote(each) for each in re.split("[&;]", query) if each]
    rows = TABLE if parameters else _NEEDING_NO_QUERY
    for action in (*rows, *_WITH_CREDENTIALS) if has_credentials else rows:
        if action.matches(path, parameters) and not (by_redirect and action.by_redirect):
            return action
    return None
