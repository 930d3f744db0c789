"""Small sites that scripts build."""

import json

from tests.support.servers import Reply

SHELL = '<!doctype html><title>App</title><main></main><script src="/app.js"></script>'
_APP = """
const route = location.hash.replace(/^#!?|[?].*/g, "") || location.pathname
fetch("/data" + route).then(answer => answer.json()).then(data => {
  const links = data.links.map(link => `<a href="${link}">go</a>`).join(" ")
  return `<p id="top">leaf ${data.words}</p>${links}`
}).catch(() => `<p>leaf There is no page ${route}</p>`).then(markup => {
  document.querySelector("main").innerHTML = markup
})"""


def script(source):
    return Reply(source, type="text/javascript")


def data(words, *links):
    return Reply(json.dumps({"words": words, "links": links}), type="application/json")


def app(prefix=""):
    """Three pages, at /, /a and /b. With the prefix `#`, the last two are hash routes."""
    files = {"/data/a": data("alpha"), "/data/b": data("beta"), "/app.js": script(_APP)}
    files["/data/"] = data("home", f"{prefix}/a", f"{prefix}/b")
    return files | dict.fromkeys(["/"] if prefix else ["/", "/a", "/b"], SHELL)
