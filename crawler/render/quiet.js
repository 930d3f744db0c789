// Runs before a page's own scripts, and tells when they have finished.
(() => {
  if (window !== top) return;
  const QUIET_MS = 50;
  // Work that cannot be seen from here, such as a worker's, may yet fill an empty page.
  const QUIET_WHILE_EMPTY_MS = 1000;
  const LONGEST_AWAITED_MS = 2000;
  const NEXT_TO_NO_TEXT = 50;
  const {setTimeout: later, setInterval: every, clearTimeout: cancel} = window;
  const now = performance.now.bind(performance);

  let activeAt = 0;
  const stir = () => { activeAt = now(); };
  const awaited = new Set();
  const finish = work => { if (awaited.delete(work)) stir(); };

  // Style sheets are answered with empty ones, which match no integrity hash. The page is told
  // that such a sheet has loaded, since it may be waiting for that.
  const excuseSheet = event => {
    const link = event.target;
    if (!(link instanceof HTMLLinkElement) || !link.integrity) return;
    if (!link.relList.contains("stylesheet") && link.as !== "style") return;
    event.stopImmediatePropagation();
    link.dispatchEvent(new Event("load"));
  };
  addEventListener("error", excuseSheet, true);

  // The DOM. Attributes do not count, since animations never stop changing them.
  const observer = new MutationObserver(stir);
  const watch = root => observer.observe(root, {subtree: true, childList: true, characterData: true});
  watch(document);
  const shadows = new WeakMap();
  const {attachShadow} = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadows.set(this, root);
    watch(root);
    root.addEventListener("error", excuseSheet, true);
    return root;
  };

  // Timers. They are held while the crawler keeps a request waiting, or a page would give up on
  // its data long before a polite delay is over.
  let heldSince = null;
  let heldBefore = 0;
  const pageTime = () => (heldSince ?? now()) - heldBefore;
  const postponed = new Map();
  const callable = action => typeof action === "function" ? action : () => (0, eval)(action);
  window.setTimeout = (action, delay, ...values) => {
    const ms = Number(delay) || 0;
    const due = pageTime() + ms;
    const fire = () => {
      const early = due - pageTime();
      if (early > 5) return void postponed.set(id, later(fire, Math.max(early, QUIET_MS)));
      postponed.delete(id);
      finish(id);
      callable(action).apply(window, values);
    };
    const id = later(fire, ms);
    if (ms <= LONGEST_AWAITED_MS) awaited.add(id);
    return id;
  };
  window.setInterval = (action, delay, ...values) => {
    const ms = Number(delay) || 0;
    const awaitedUntil = pageTime() + LONGEST_AWAITED_MS;
    const id = every(() => {
      if (heldSince !== null) return;
      if (pageTime() + ms > awaitedUntil) finish(id);
      callable(action).apply(window, values);
    }, ms);
    if (ms <= LONGEST_AWAITED_MS) awaited.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = id => {
    cancel(id);
    cancel(postponed.get(id));
    postponed.delete(id);
    finish(id);
  };
  AbortSignal.timeout = ms => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(new DOMException("timed out", "TimeoutError")), ms);
    return controller.signal;
  };
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", {get: () => 0, set() {}});

  // Data that the crawler has handed over, and the page has yet to receive.
  const awaitResults = (owner, ...names) => names.forEach(name => {
    const original = owner[name];
    owner[name] = function (...values) {
      const work = {};
      const result = original.apply(this, values);
      awaited.add(work);
      return result.finally(() => finish(work));
    };
  });
  awaitResults(window, "fetch");
  awaitResults(Response.prototype, "json", "text", "arrayBuffer", "blob");
  awaitResults(WebAssembly, "compile", "instantiate", "compileStreaming", "instantiateStreaming");
  const {send} = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (body) {
    send.call(this, body);
    if (this.readyState === XMLHttpRequest.DONE) return;
    awaited.add(this);
    this.addEventListener("loadend", () => finish(this));
  };

  // What the last page in this tab left behind.
  window.name = "";
  if (location.protocol.startsWith("http")) sessionStorage.clear();

  window.open = () => null;
  window.print = () => {};

  const UNSEEN = new Set(["script", "style", "noscript", "template"]);
  // What is shown inside a node: its shadow tree if it has one, and a slot's guests.
  const shownIn = node => {
    const guests = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return guests.length ? guests : (shadows.get(node) ?? node.shadowRoot ?? node).childNodes;
  };
  const isEmpty = () => {
    let length = 0;
    const isEnough = node => {
      if (node instanceof Text) return (length += node.data.trim().length) > NEXT_TO_NO_TEXT;
      return !UNSEEN.has(node.localName) && [...shownIn(node)].some(isEnough);
    };
    return !document.body || !isEnough(document.body);
  };

  let isLeaving = false;
  const hold = isHeld => {
    if (isHeld) heldSince ??= now();
    else if (heldSince !== null) {
      heldBefore += now() - heldSince;
      heldSince = null;
    }
  };
  // Resolves to whether the page fell quiet within so many milliseconds.
  const quiet = async ms => {
    hold(false);
    const calledAt = now();
    // A page that tried to leave is loaded no further, and so never becomes complete.
    const isLoading = () => document.readyState !== "complete" && !isLeaving;
    while (now() - calledAt < ms) {
      await new Promise(resume => later(resume, QUIET_MS / 2));
      const rest = now() - Math.max(activeAt, calledAt);
      if (awaited.size || isLoading() || rest < QUIET_MS) continue;
      if (isLeaving || rest >= QUIET_WHILE_EMPTY_MS || !isEmpty()) return true;
    }
    return false;
  };
  addEventListener("beforeunload", () => { isLeaving = true; });

  Object.defineProperty(window, "__webbase", {value: {hold, quiet, shownIn, isEmpty, UNSEEN}});
})();
