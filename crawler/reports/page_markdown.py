"""A page's Markdown, made from its cached body when somebody asks."""

from crawler.extract.detect import mime_types
from crawler.policy.options.extraction_recipe import Recipe
from crawler.reports import versions
from crawler.state.session import Session
from crawler.workers.tasks import MakeMarkdown
from crawler.workspace import Workspace
from indexer_hooks.text.sections import joined, sections
from webbase import page_content
from webbase.db.transaction import Tx
from webbase.page_content import Content
from webbase.pages import pages
from webbase.records import BUILT_AS, Page


def markdown(workspace: Workspace, url: str) -> str:
    """The Markdown of the text as last read, whether or not the page is indexed."""
    said = page_content.unpack(versions.text(workspace.base, url))
    return joined(sections(said, parts(workspace, url, said)))


def parts(workspace: Workspace, url: str, said: Content) -> list[str] | None:
    """The Markdown of `said` in the parts that `sections` takes, if the cached body gives it."""
    session = workspace.session()
    page, recipes = session.db.read(_page_and_recipes, session, url)
    if page is None or page.cache_file is None or page.content_type not in mime_types.HTML:
        return None
    body = session.base.cache.load(page.built_file or page.cache_file)
    content_type, charset = BUILT_AS if page.built_file else (page.content_type, page.charset)
    if body is None:
        return None
    for recipe in recipes:
        task = MakeMarkdown(
            url=url, content_type=content_type, charset=charset, recipe=recipe, body=body
        )
        if found := workspace.converter.convert(task):
            converted, markdown_parts = found
            # The stored text need not be this body's: it may be held.
            if (converted.text, converted.outline) == (said.text, said.outline):
                return markdown_parts
    return None


def _page_and_recipes(tx: Tx, session: Session, url: str) -> tuple[Page | None, list[Recipe]]:
    """The page, and the recipes of the home pages that know it."""
    page = pages.find(tx, [url]).get(url)
    if page is None:
        return None, []
    ledger = session.ledger(tx)
    ledger.load([page.url_id])
    return page, list(dict.fromkeys(home.recipe for _, home in ledger.claims(page.url_id)))
