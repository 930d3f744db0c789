// The page as a reader sees it, as HTML: shadow trees in place, and no code.
// `url` is what was asked for. `target` is where a script tried to take the browser, or null.
({url, target, limit}) => {
  const {shownIn, isEmpty, UNSEEN} = window.__webbase;
  const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;
  const ESCAPES = {"&": "&amp;", "<": "&lt;", '"': "&quot;"};
  const escape = text => text.replace(/[&<"]/g, character => ESCAPES[character]);

  // A route such as #/fees?id=prices is only a place on the page #/fees, if that has the id.
  const [, route, id] = location.href.match(/^([^#]*#!?\/[^?]*)\?id=([^&]+)$/) ?? [];
  const decoded = id && new URLSearchParams(`id=${id}`).get("id");
  const isAnchor = id && (document.getElementById(id) || document.getElementById(decoded));
  // A router's redirect leaves no trace but the address. A new path is not taken for one, since
  // the server may not know it.
  const routeOf = address => address.match(/#!?\/([^?#]*)/)?.[1].replace(/%../g, unescape);
  const hasMoved = routeOf(url) && ![undefined, routeOf(url)].includes(routeOf(location.href));
  // With text of its own the page is no mere redirect: it may only have started a download.
  const left = target && isEmpty() ? target : null;
  const redirect = hasMoved ? location.href : isAnchor ? route : left;

  const parts = ["<!doctype html>"];
  const write = node => {
    if (node instanceof Text) return void parts.push(escape(node.data));
    if (!(node instanceof Element)) return;
    const name = node.localName;
    if (name === "script" && /ld\+json/i.test(node.type)) return void parts.push(node.outerHTML);
    // An empty one is enough to tell a page that stayed a shell from one that is just short.
    if (name === "script") return void parts.push("<script></script>");
    if (UNSEEN.has(name) || name === "base") return;
    const attributes = [...node.attributes].map(({name, value}) => ` ${name}="${escape(value)}"`);
    parts.push(`<${name}${attributes.join("")}>`);
    if (VOID.test(name)) return;
    if (node === document.head) {
      // A script may have changed the address, which links are relative to.
      parts.push(`<base href="${escape(document.baseURI)}">`);
      if (redirect) parts.push(`<meta http-equiv="refresh" content="0;url=${escape(redirect)}">`);
    }
    // Readers of HTML take an unknown element for a part of a line.
    const isBlock = name.includes("-") && !/^inline|^contents/.test(getComputedStyle(node).display);
    if (isBlock) parts.push("<div>");
    for (const child of shownIn(node)) write(child);
    if (isBlock) parts.push("</div>");
    if (target && node === document.body) parts.push(`<a href="${escape(target)}"></a>`);
    parts.push(`</${name}>`);
  };
  write(document.documentElement);
  const markup = parts.join("");
  return markup.length > limit ? null : markup.toWellFormed();
}
