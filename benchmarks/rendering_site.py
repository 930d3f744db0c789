"""A React site of 35 routes, each with a data file of its own. npm downloads React."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

ROUTES = 35
FALLBACK = "location /data/ {} location / { try_files $uri /index.html; }"
"""For nginx."""

_PACKAGES = ("react@19", "react-dom@19", "react-router-dom@7", "esbuild")
_SECTIONS = 4
_SHELL = '<!doctype html><title>Town</title><div id="root"></div><script src="/app.js"></script>'
_APP = """
import {useEffect, useState} from "react"
import {createRoot} from "react-dom/client"
import {BrowserRouter, Link, useLocation} from "react-router-dom"

function Page() {
  const {pathname} = useLocation()
  const [page, setPage] = useState(null)
  useEffect(() => {
    fetch(`/data${pathname === "/" ? "/index" : pathname}.json`)
      .then(answer => answer.json())
      .then(setPage, () => setPage({title: "Not found", body: "There is no such page.", links: []}))
  }, [pathname])
  if (!page) return <p>Loading</p>
  return <main>
    <title>{page.title}</title><h1>{page.title}</h1><p>{page.body}</p>
    <ul>{page.links.map(path => <li key={path}><Link to={path}>{path}</Link></li>)}</ul>
  </main>
}
createRoot(document.getElementById("root")).render(<BrowserRouter><Page/></BrowserRouter>)
"""


def build(folder):
    """Returns the folder to serve."""
    www = folder / "www"
    (www / "data").mkdir(parents=True)
    (www / "index.html").write_text(_SHELL)
    (folder / "app.jsx").write_text(_APP)
    install = ["npm", "install", "--silent", "--prefix", ".", "--no-audit", "--no-fund", *_PACKAGES]
    bundle = ["node_modules/.bin/esbuild", "app.jsx", "--bundle", "--minify", "--jsx=automatic"]
    subprocess.run(install, cwd=folder, check=True)
    subprocess.run([*bundle, "--outfile=www/app.js", "--log-level=error"], cwd=folder, check=True)
    write_data(www)
    return www


def write_data(www):
    def write(name, title, body, links):
        page = {"title": title, "body": body, "links": links}
        (www / f"data/{name}.json").write_text(json.dumps(page))

    sections = defaultdict(list)
    topics = (Path(__file__).parents[1] / "tests/support/topics.txt").read_text().splitlines()
    for number, line in enumerate(topics):
        title, _, body = line.split("|")
        name = title.lower().replace(" ", "-")
        write(name, title, body, ["/"])
        sections[f"section-{number % _SECTIONS}"].append(f"/{name}")
    for name, links in sections.items():
        write(name, name, f"The services of {name}.", links)
    write("index", "Welcome", "Choose a section.", [f"/{name}" for name in sections])


def edit(www):
    path = www / "data/parking-permits.json"
    path.write_text(path.read_text().replace("120 euros", "1500 euros"))
