/* <webbase-search>: a search box with hits as you type. It asks the server that sent this file.
 *
 * It is a combobox as WAI-ARIA describes one: the focus stays in the field while the arrow keys
 * choose among the hits. Crawled text only ever becomes text nodes.
 */
(() => {
  "use strict";
  // While the element is undefined, the form inside it stands in. Syntax that a browser does not
  // know has the same effect, so only what is called later needs a test.
  const needs = [
    window.customElements, window.visualViewport, window.fetch, Array.prototype.at,
    window.AbortSignal?.any, window.AbortSignal?.timeout, window.CSSStyleSheet?.prototype.replaceSync,
    HTMLElement.prototype.showPopover, HTMLElement.prototype.hidePopover,
    Element.prototype.attachShadow, Element.prototype.replaceChildren,
    "adoptedStyleSheets" in document, window.CSS?.supports("color", "color-mix(in srgb, red, blue)"),
  ];
  if (!needs.every(Boolean) || customElements.get("webbase-search")) return;

  // A module has no currentScript.
  const script = document.currentScript ?? document.querySelector('script[src*="widget.js"]');
  const SERVER = new URL(".", script.src);
  // The server fills in its -site_name.
  const SITE_NAME = null;
  const TYPING_PAUSE_MS = 120;
  const SLOW_MS = 400;
  const RETRY_MS = 1000;
  const PATIENCE_MS = 10000;
  const MOST_VARIANTS = 6;
  const MARGIN = 8;
  const LEAST_WIDTH = 440;
  const LEAST_HEIGHT = 240;

  /** An attribute of the same name replaces each. */
  const WORDS = {
    "label": "Search",
    "text-count": "Results: {total}",
    "text-all": "All results ({total})",
    "text-none": "No page matches.",
    "text-instead": "Results for “{query}”",
    "text-minus": "Pages with the word after a minus are left out.",
    "text-also": "Also:",
    "text-waiting": "Searching…",
    "text-failed": "The search is not available just now.",
  };
  const ATTRIBUTES = ["limit", "site", "type", "lang", "placeholder", ...Object.keys(WORDS)];
  const LINKABLE = /^(https?|gopher):/;
  const DOCUMENT = /\.(pdf|docx?|xls[xbm]?|pptx?|od[tsp]|rtf|epub|csv)$/i;

  // A constructed sheet is allowed even where a page's security policy forbids <style>.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host {
      display: block; max-width: 100%;
      --paper: var(--webbase-background, Field); --ink: var(--webbase-color, FieldText);
      /* With this much ink in it, the blue is dark on light paper and light on dark. */
      --accent: var(--webbase-accent, color-mix(in srgb, #3b82f6 55%, var(--ink)));
      --faint: color-mix(in srgb, var(--ink) 70%, var(--paper));
      --line: color-mix(in srgb, var(--ink) 14%, var(--paper));
      --radius: var(--webbase-radius, 8px);
    }
    :host([hidden]), [hidden], .note:empty { display: none !important; }
    * { box-sizing: border-box; }
    form { position: relative; margin: 0; }
    input {
      width: 100%; min-height: 44px; margin: 0; padding: .4em .6em; padding-inline-start: 42px;
      font: inherit; font-size: max(16px, 1em); /* iOS zooms in on anything smaller */
      color: var(--ink); background: var(--paper); appearance: none;
      border: 1px solid var(--faint); border-radius: var(--radius);
    }
    input::placeholder { color: var(--faint); opacity: 1; }
    input:focus { outline: 2px solid var(--accent); outline-offset: -1px; }
    .lens {
      position: absolute; inset-inline-start: 15px; top: calc(50% - 9px); width: 14px; height: 14px;
      border: 2px solid var(--faint); border-radius: 50%; pointer-events: none;
    }
    .lens::after {
      content: ""; position: absolute; left: 8px; top: 11px; width: 7px;
      border-top: 2px solid var(--faint); rotate: 45deg;
    }
    .waiting .lens { border-color: var(--accent); border-style: dotted; animation: turn 1.5s linear infinite; }
    .waiting .lens::after { content: none; }
    @keyframes turn { to { rotate: 1turn; } }
    @media (prefers-reduced-motion) { .waiting .lens { animation: none; } }
    .panel {
      position: fixed; inset: auto; z-index: 2147483647; margin: 0; padding: 0;
      display: flex; flex-direction: column; overflow: hidden; overflow-wrap: anywhere;
      font-size: 16px; font-weight: 400; line-height: 1.4; text-align: start;
      text-transform: none; letter-spacing: normal; white-space: normal;
      color: var(--ink); background: var(--paper);
      border: 1px solid var(--line); border-radius: var(--radius); box-shadow: 0 8px 28px #0003;
    }
    #hits { overflow: hidden auto; overscroll-behavior: contain; scroll-padding-bottom: 48px; }
    .note { margin: 0; padding: 12px 16px; color: var(--faint); font-size: 15px; }
    a { display: block; min-height: 44px; padding: 10px 16px; color: inherit; text-decoration: none; }
    #hits > * + a, .note:not(:empty) + * > a { border-top: 1px solid var(--line); }
    .variants { padding: 0 16px 6px; color: var(--faint); font-size: 14px; }
    .variants a { display: inline-block; min-height: 0; padding: 6px 8px; color: var(--accent); text-decoration: underline; }
    .all { position: sticky; bottom: 0; padding-block: 12px; font-size: 15px; background: var(--paper); }
    a:hover, [aria-selected=true] { background: color-mix(in srgb, var(--accent) 9%, var(--paper)); }
    [aria-selected=true] { outline: 2px solid var(--accent); outline-offset: -2px; }
    .title, .snippet { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
    .title, .all { color: var(--accent); font-weight: 600; }
    .section { color: var(--ink); font-weight: 400; }
    .type { margin-inline-end: 6px; padding: 1px 6px; border-radius: 4px; background: var(--line); color: var(--ink); font-size: 12px; }
    .snippet { margin-top: 2px; color: var(--faint); font-size: 14px; }
    mark { background: none; color: var(--ink); font-weight: 700; }
    .unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  `);

  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  /** The offsets count code points, and those of a string would not. */
  function marked(text, spans) {
    const characters = [...text];
    const pieces = [];
    let done = 0;
    for (const [start, end] of spans) {
      pieces.push(characters.slice(done, start).join(""));
      pieces.push(element("mark", { part: "mark" }, characters.slice(start, end).join("")));
      done = end;
    }
    return [...pieces, characters.slice(done).join("")];
  }

  /** Without the site's name, which most titles repeat. */
  function shortTitle(hit) {
    const parts = hit.title.split(/( [-–—|·•»:]+ )/);
    if (parts.length > 1 && parts.at(-1) === SITE_NAME) return parts.slice(0, -2).join("");
    if (parts.length > 1 && parts[0] === SITE_NAME) return parts.slice(2).join("");
    return hit.title || hit.url;
  }

  function hitLink(hit) {
    const title = element("span", { class: "title", part: "title", dir: "auto" }, shortTitle(hit));
    const type = DOCUMENT.exec(new URL(hit.url).pathname)?.[1];
    if (type) title.prepend(element("span", { class: "type" }, type.toUpperCase()), " ");
    if (hit.section && !hit.title.includes(hit.section)) {
      title.append(element("span", { class: "section" }, ` › ${hit.section}`));
    }
    const snippet = element(
      "span", { class: "snippet", part: "snippet", dir: "auto" }, ...marked(hit.snippet, hit.highlights),
    );
    const link = element("a", { href: hit.link, part: "hit" }, title, " ", snippet);
    if (hit.language) link.lang = hit.language;
    link.dataset.url = hit.url;
    return link;
  }

  /** A link to another version, translation or format, named by what its address adds: "fr/1.0". */
  function variantLink(url, hit) {
    const shared = hit.url.split("/");
    const name = url.split("/").filter((part) => part && !shared.includes(part)).join("/") || url;
    return element("a", { href: url, part: "variant", "data-url": url }, readable(name));
  }

  /** With letters in place of their escapes, unless they are not UTF-8. */
  function readable(address) {
    try {
      return decodeURI(address);
    } catch {
      return address;
    }
  }

  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  class WebbaseSearch extends HTMLElement {
    static observedAttributes = ["label", "placeholder"];

    #input = element("input", {
      type: "search", part: "input", role: "combobox", dir: "auto", maxlength: 1000,
      autocomplete: "off", autocapitalize: "none", spellcheck: "false", enterkeyhint: "search",
      "aria-autocomplete": "list", "aria-controls": "hits", "aria-expanded": "false",
    });
    #form = element("form", { role: "search" }, element("span", { class: "lens" }), this.#input);
    #note = element("p", { class: "note", part: "note" });
    #list = element("div", { id: "hits", role: "listbox", tabindex: -1 });
    // A popover lies above everything, and no ancestor's overflow can clip it.
    #panel = element(
      "div", { class: "panel", part: "panel", popover: "manual", hidden: "" },
      this.#note, this.#list,
    );
    #status = element("div", { class: "unseen", role: "status" });
    #chosen = null;
    #asking = null;
    #whileOpen = null;
    #whileConnected = null;
    #keyForPage = null;

    constructor() {
      super();
      // The shadow root hides the form that stood in, which then loses the focus.
      const standIn = this.querySelector("input[name=q]");
      const hadFocus = standIn && standIn === this.getRootNode().activeElement;
      const root = this.attachShadow({ mode: "open", delegatesFocus: true });
      root.adoptedStyleSheets = [sheet];
      root.append(this.#form, this.#panel, this.#status);
      this.#input.addEventListener("input", () => this.#ask());
      this.#input.addEventListener("click", () => this.#reopen());
      // Putting a phone's keyboard away moves the focus nowhere, and the hits should stay.
      this.#input.addEventListener("blur", (event) => event.relatedTarget && this.#close());
      this.#panel.addEventListener("mousedown", (event) => event.preventDefault());
      this.#list.addEventListener("click", () => this.#close());
      this.#form.addEventListener("submit", (event) => {
        event.preventDefault();
        if (this.#chosen) this.#chosen.click();
        else if (this.#input.value.trim()) location.assign(this.#address("."));
      });
      this.#input.value = standIn?.value ?? "";
      if (hadFocus) {
        this.#input.focus();
        this.#input.setSelectionRange(standIn.selectionStart, standIn.selectionEnd);
        this.#ask();
      }
    }

    connectedCallback() {
      // A key passes the window first, so from there it can be kept from the page's listeners.
      this.#whileConnected = new AbortController();
      const how = { capture: true, signal: this.#whileConnected.signal };
      for (const name of ["keydown", "keypress", "keyup"]) {
        addEventListener(name, (event) => this.#takeKey(event), how);
      }
      for (const name of this.getAttributeNames()) {
        const isHtmls = name in this || /^(class|tabindex|accesskey|exportparts|data-.*|aria-.*)$/.test(name);
        if (!isHtmls && !ATTRIBUTES.includes(name)) {
          console.error(`webbase-search: there is no attribute "${name}"; it takes ${ATTRIBUTES.join(", ")}`);
        }
      }
      this.attributeChangedCallback();
    }

    disconnectedCallback() {
      this.#whileConnected.abort();
      this.#close();
    }

    attributeChangedCallback() {
      const label = this.#say("label");
      for (const each of [this.#input, this.#list]) each.setAttribute("aria-label", label);
      this.#input.placeholder = this.getAttribute("placeholder") ?? label;
    }

    #say(name, values = {}) {
      const words = this.getAttribute(name) ?? WORDS[name];
      return words.replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);
    }

    #address(path) {
      const url = new URL(path, SERVER);
      url.searchParams.set("q", this.#input.value);
      for (const name of ["site", "type"]) {
        if (this.getAttribute(name)) url.searchParams.set(name, this.getAttribute(name));
      }
      const { lang } = this.closest("[lang]") ?? document.documentElement;
      if (lang) url.searchParams.set("lang", lang);
      return url;
    }

    async #ask() {
      this.#asking?.abort();
      this.#choose(null);
      if (!this.#input.value.trim()) {
        this.#list.replaceChildren();
        return this.#close();
      }
      const { signal } = (this.#asking = new AbortController());
      const url = this.#address("api/find");
      url.searchParams.set("limit", this.getAttribute("limit") ?? 5);
      url.searchParams.set("brief", "true");
      const get = () => fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
      const slow = setTimeout(() => signal.aborted || this.#showWaiting(), SLOW_MS);
      this.#list.setAttribute("aria-busy", true);
      try {
        await pause(TYPING_PAUSE_MS);
        let response = await get();
        if (response.status === 503) response = await pause(RETRY_MS).then(get);
        const answer = await response.json();
        if (response.ok) this.#showHits(answer);
        else this.#show(response.status === 400 ? answer.error : this.#say("text-failed"), []);
      } catch (error) {
        if (signal.aborted) return;
        console.error(`webbase-search: is ${SERVER} up, with -allow_origin ${location.origin}?`, error);
        this.#show(this.#say("text-failed"), []);
      } finally {
        clearTimeout(slow);
      }
    }

    /** Earlier hits stay where they are, since the visitor may be about to choose one. */
    #showWaiting() {
      this.#form.classList.add("waiting");
      this.#status.textContent = this.#say("text-waiting");
      if (this.#panel.hidden || this.#list.hidden) {
        this.#note.textContent = this.#say("text-waiting");
        this.#list.replaceChildren();
        this.#list.hidden = true;
        this.#open();
      }
    }

    #endWaiting() {
      this.#form.classList.remove("waiting");
      this.#list.removeAttribute("aria-busy");
    }

    /** The hit's link, and the group of its variants if it has any. */
    #rowsOf(hit) {
      const variants = hit.variants.filter((url) => LINKABLE.test(url)).slice(0, MOST_VARIANTS);
      if (!variants.length) return [hitLink(hit)];
      const also = this.#say("text-also");
      const group = element(
        "div", { class: "variants", role: "group", "aria-label": also },
        element("span", { "aria-hidden": true }, also), ...variants.map((url) => variantLink(url, hit)),
      );
      return [hitLink(hit), group];
    }

    #showHits(answer) {
      const hits = answer.hits.filter((hit) => LINKABLE.test(hit.link));
      const rows = hits.flatMap((hit) => this.#rowsOf(hit));
      const minus = /(^|\s)-[\p{L}\p{N}"]/u.test(this.#input.value) ? this.#say("text-minus") : "";
      if (!hits.length) return this.#show(`${this.#say("text-none")} ${minus}`.trim(), []);
      const total = answer.total.toLocaleString();
      if (answer.total > hits.length) {
        const all = { href: this.#address("."), class: "all", part: "all" };
        rows.push(element("a", all, this.#say("text-all", { total })));
      }
      // That a half-typed word was completed is no news.
      const used = answer.searched_for ?? "";
      const isNews = used && !used.toLowerCase().startsWith(this.#input.value.trim().toLowerCase());
      this.#show(isNews ? this.#say("text-instead", { query: used }) : minus, rows);
      this.#status.append(" ", this.#say("text-count", { total }));
    }

    #show(note, rows) {
      this.#endWaiting();
      this.#note.textContent = this.#status.textContent = note;
      this.#list.replaceChildren(...rows);
      // A hit that was chosen while this answer was on its way stays, even if the answer lacks it.
      const links = () => [...this.#list.querySelectorAll("a")];
      const isChosen = (link) => link.dataset.url === this.#chosen?.dataset.url;
      if (this.#chosen?.dataset.url && !links().some(isChosen)) this.#list.prepend(this.#chosen);
      for (const [index, link] of links().entries()) {
        Object.assign(link, { id: `hit-${index}`, role: "option", tabIndex: -1 });
      }
      this.#list.hidden = !links().length;
      this.#open();
      this.#list.scrollTop = 0;
      this.#choose(this.#chosen && links().find(isChosen));
    }

    #reopen() {
      if (this.#panel.hidden) this.#ask();
    }

    #open() {
      if (this.#panel.hidden) {
        this.#panel.hidden = false;
        this.#panel.showPopover();
        this.#whileOpen = new AbortController();
        const how = { capture: true, passive: true, signal: this.#whileOpen.signal };
        for (const target of [window, visualViewport]) {
          for (const name of ["scroll", "resize"]) target.addEventListener(name, () => this.#place(), how);
        }
        addEventListener("pointerdown", (event) => event.composedPath().includes(this) || this.#close(), how);
      }
      this.#input.setAttribute("aria-expanded", !this.#list.hidden);
      this.#place();
    }

    #close() {
      this.#asking?.abort();
      this.#whileOpen?.abort();
      this.#endWaiting();
      this.#choose(null);
      if (this.#panel.matches(":popover-open")) this.#panel.hidePopover();
      this.#panel.hidden = true;
      this.#status.textContent = "";
      this.#input.setAttribute("aria-expanded", false);
    }

    /** Under the field, or over it if there is no room, and clear of a phone's keyboard. */
    #place() {
      const field = this.#input.getBoundingClientRect();
      const page = document.documentElement;
      const width = Math.min(Math.max(field.width, LEAST_WIDTH), page.clientWidth - 2 * MARGIN);
      const fitsRight = field.left + width <= page.clientWidth - MARGIN;
      const left = Math.max(MARGIN, fitsRight ? field.left : field.right - width);
      const above = field.top - visualViewport.offsetTop;
      const below = visualViewport.height - above - field.height;
      const isAbove = below < LEAST_HEIGHT && above > below;
      Object.assign(this.#panel.style, {
        width: `${width}px`,
        left: `${left}px`,
        top: `${isAbove ? field.top - MARGIN / 2 : field.bottom + MARGIN / 2}px`,
        translate: isAbove ? "0 -100%" : "",
        maxHeight: `${(isAbove ? above : below) - 2 * MARGIN}px`,
      });
    }

    #choose(link) {
      this.#chosen?.removeAttribute("aria-selected");
      this.#chosen = link;
      if (!link) return this.#input.removeAttribute("aria-activedescendant");
      link.setAttribute("aria-selected", true);
      this.#input.setAttribute("aria-activedescendant", link.id);
      link.scrollIntoView({ block: "nearest" });
    }

    /** The page sees the host element and no field, so its shortcuts would fire on our keys. */
    #takeKey(event) {
      if (this.shadowRoot.activeElement !== this.#input) return;
      if (event.type === "keydown") {
        // A dialog around the widget needs Tab, and Escape once the hits are closed.
        const isForPage = event.key === "Tab" || (event.key === "Escape" && this.#panel.hidden);
        this.#keyForPage = isForPage ? event.key : null;
        // An input method uses the keys to pick among its own candidates.
        if (!event.isComposing) this.#onKey(event);
      }
      if (event.key !== this.#keyForPage) event.stopImmediatePropagation();
    }

    #onKey(event) {
      const down = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const right = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      const group = this.#chosen?.closest(".variants");
      const hit = group?.previousSibling ?? this.#chosen;
      if (down) {
        event.preventDefault();
        if (this.#panel.hidden) return this.#reopen();
        const hits = [...this.#list.querySelectorAll(":scope > a")];
        this.#choose(hit ? hits[hits.indexOf(hit) + down] : hits.at(down > 0 ? 0 : -1));
      } else if (right && hit?.nextSibling?.matches(".variants")) {
        const links = [hit, ...hit.nextSibling.querySelectorAll("a")];
        const next = links[links.indexOf(this.#chosen) + right];
        if (!next) return;
        event.preventDefault();
        this.#choose(next);
      } else if (event.key === "Escape" && !this.#panel.hidden) {
        // The first Escape closes the hits, and is not meant for the field or a dialog around it.
        event.preventDefault();
        this.#close();
      } else if (event.key === "Tab") {
        this.#close();
      }
    }
  }

  customElements.define("webbase-search", WebbaseSearch);
})();
