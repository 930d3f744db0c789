"""The browser alone, with every request answered from a dictionary."""

import asyncio
import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from crawler.extract.read_by_type import extract
from crawler.render.browser import Browser
from crawler.render.find_browser import find_browser
from crawler.render.messages import NoBrowser, Order, PageFailed, Reply
from tests.support.browser import eventually

pytestmark = pytest.mark.xdist_group("browser")

SITE = "http://site.test"
HTML = (("content-type", "text/html; charset=utf-8"),)
FILLER = "<p>These words are here so that the page does not count as an empty one.</p>"


def script(source):
    return Reply(200, (("content-type", "text/javascript"),), source.encode())


class Builder:
    def __init__(self, runner):
        self.runner, self.browser, self.asked = runner, Browser(find_browser(None)), []

    def build(self, markup, files=(), path="/", seconds=30, turn=0):
        async def respond(call, clock):
            self.asked.append(call.url.removeprefix(SITE))
            with clock.paused():
                await asyncio.sleep(turn)
            return dict(files).get(call.url.removeprefix(SITE))

        self.asked.clear()
        order = Order(SITE + path, Reply(200, HTML, markup.encode()), "bot", seconds, respond)
        self.markup = self.runner.run(self.browser.build(order))
        return extract(order.url, self.markup, "text/html", "utf-8")

    def run(self, source, **more):
        return self.build(f"{FILLER}<main id=m></main><script>{source}</script>", **more)


@pytest.fixture(scope="module")
def builder():
    with asyncio.Runner() as runner:
        builder = Builder(runner)
        yield builder
        runner.run(builder.browser.close())


def descendants(process_id):
    found = []
    for listing in Path(f"/proc/{process_id}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


def command_of(process_id):
    """Empty once it has ended."""
    try:
        return Path(f"/proc/{process_id}/cmdline").read_text()
    except OSError:
        return ""


def test_text_title_and_links_come_from_shadow_trees_too(builder):
    found = builder.build("""<noscript>enable scripts</noscript><x-card><b slot=s>guest</b>unseen
        </x-card><script>document.title = "Built"; history.replaceState(0, "", "/deep/")
        document.querySelector("x-card").attachShadow({mode: "closed"}).innerHTML =
          "<p>before <slot name=s></slot> after &lt;b&gt; é</p><a href=next>on</a>"</script>""")
    assert (found.title, found.text.split()) == (
        "Built",
        ["before", "guest", "after", "<b>", "é", "on"],
    )
    assert found.links == ((f"{SITE}/deep/next", "link"),)


@pytest.mark.parametrize(
    "source",
    [
        "setTimeout(() => setTimeout(() => m.append('late'), 200), 200); setTimeout(Date, 60000)",
        "n = 0; i = setInterval(() => { if (++n == 3) { clearInterval(i); m.append('late') }}, 99)",
        "fetch('/moved').then(r => r.text()).then(t => m.append(t))",
        "fetch('//other.test/w', {headers: {key: 1}}).then(r => r.text()).then(t => m.append(t))",
        "x = new XMLHttpRequest; x.open('GET', '/word', false); x.send(); m.append(x.responseText)",
        "import('/latest.js')",
        "m.previousSibling.remove(); new Worker('/worker.js').onmessage = e => m.append(e.data)",
    ],
)
def test_it_waits_for_what_is_under_way(builder, source):
    files = {
        "/word": Reply(200, (), b"late"),
        "http://other.test/w": Reply(200, (), b"late"),
        "/moved": Reply(302, (("location", "/word"),)),
        "/latest.js": Reply(302, (("location", "/v2/main.js"),)),
        "/v2/main.js": script("import './part.js'"),
        "/v2/part.js": script("m.append('late')"),
        "/worker.js": script("fetch('/word').then(r => r.text()).then(t => postMessage(t))"),
    }
    assert "late" in builder.run(source, files=files).text


def test_a_router_may_redirect_a_hash_route(builder):
    moving = "history.replaceState(0, '', '#/new?tab=1')"
    builder.run(moving, path="/#/old")
    assert f'content="0;url={SITE}/#/new?tab=1"' in builder.markup.decode()
    assert builder.run(moving, path="/#/new").refresh_to is None
    assert builder.run(moving, path="/").refresh_to is None


def test_only_scripts_and_data_are_asked_for(builder):
    builder.build(f"""{FILLER}<link rel=stylesheet href=/s.css><link rel=prefetch href=/p.js>
        <link rel=icon href=/i.png><img src=/i.png><video src=/v.mp4></video>
        <iframe src=/f></iframe><script src=/a.js></script>
        <script>navigator.sendBeacon("/b"); new EventSource("/e")</script>
        """)
    assert builder.asked == ["/a.js"]


def test_a_page_may_wait_for_images_and_for_sheets_with_a_hash(builder):
    source = """const loaded = element => new Promise(done => element.onload = done)
        const image = Object.assign(new Image, {src: "/logo.png"})
        const shadow = document.body.appendChild(document.createElement("p"))
          .attachShadow({mode: "open"})
        const sheets = [document.head, shadow].map(parent => parent.appendChild(Object.assign(
          document.createElement("link"),
          {rel: "stylesheet", href: "/a.css", integrity: "sha384-" + "A".repeat(64)})))
        Promise.all([image.decode(), ...[image, ...sheets].map(loaded)])
          .then(() => m.append("shown"))"""
    assert "shown" in builder.run(source).text
    assert builder.asked == []


def test_waiting_for_a_turn_is_no_time_to_the_page(builder):
    source = """const giveUp = new AbortController; const t = setTimeout(() => giveUp.abort(), 2500)
        fetch('/word', giveUp).then(r => r.text()).then(w => { clearTimeout(t); m.append(w) })"""
    found = builder.run(source, files={"/word": Reply(200, (), b"late")}, seconds=3, turn=3.5)
    assert "late" in found.text


def test_a_page_that_never_rests_is_taken_as_it_is(builder):
    assert "tick" in builder.run("setInterval(() => m.innerText = 'tick', 10)", seconds=4).text


def test_a_page_finds_nothing_of_the_last(builder):
    source = """m.append(`[${localStorage.a}${sessionStorage.a}${document.cookie}${name}]`)
        localStorage.a = sessionStorage.a = name = 1; document.cookie = 'a=1'"""
    for route in ("/#/a", "/#/b"):
        assert "[undefinedundefined]" in builder.run(source, path=route).text


def test_leaving_is_a_redirect_only_for_a_page_without_text(builder):
    assert builder.build("<script>location = '/new'</script>").refresh_to == f"{SITE}/new"
    found = builder.run("location = '/file.zip'")
    assert found.refresh_to is None and (f"{SITE}/file.zip", "link") in found.links


def test_windows_dialogs_and_downloads_do_not_stop_it(builder):
    source = """alert(1); confirm(2); prompt(3); open('/window'); print()
        onbeforeunload = event => event.preventDefault()
        for (const more of [{target: '_blank'}, {download: 'f', href: 'data:,x'}])
          Object.assign(document.createElement('a'), {href: '/window'}, more).click()
        m.append('survived')"""
    assert "survived" in builder.run(source).text
    assert builder.asked == []


@pytest.mark.parametrize(
    ("source", "seconds", "cause"),
    [
        ("for (;;);", 1, "render_timeout"),
        (
            "a = []; while (a.length < 30) a.push(new Uint8Array(5e7).fill(1)); for (;;);",
            60,
            "render_crashed",
        ),
    ],
)
def test_a_runaway_page_fails_alone(builder, source, seconds, cause):
    with pytest.raises(PageFailed) as failure:
        builder.run(source, seconds=seconds)
    assert failure.value.cause == cause
    assert "next" in builder.run("m.append('next')").text


@pytest.mark.parametrize("part", ["--remote-debugging-pipe", "run-driver"])
def test_a_crashed_browser_is_started_again(builder, part):
    builder.run("")
    ours = [each for each in descendants(os.getpid()) if part in command_of(each)]
    assert ours
    for process_id in ours:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGKILL)
    assert "again" in builder.run("m.append('again')").text


def test_the_browser_opens_no_connection(builder):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        at, udp_at = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        markup = f"""{FILLER}<link rel=preconnect href=http://{at}><iframe src=http://{at}></iframe>
            <script type=speculationrules>{{"prerender": [{{"urls": ["http://{at}/p"]}}],
              "prefetch": [{{"urls": ["http://{at}/f"]}}]}}</script>
            <a id=a target=_blank href=http://{at}/window ping=http://{at}/ping></a><script>
            const code = `fetch('http://{at}/w'); new WebSocket('ws://{at}/w')`
            for (const attempt of [
              () => new WebSocket("ws://{at}"), () => fetch("/moved"), () => a.click(),
              () => navigator.sendBeacon("http://{at}"), () => new WebTransport("https://{udp_at}"),
              () => new Worker(URL.createObjectURL(new Blob([code]))),
              () => new SharedWorker(URL.createObjectURL(new Blob([code]))),
              () => {{
                const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{udp_at}"}},
                  {{urls: "turn:{at}?transport=tcp", username: "u", credential: "c"}}]}})
                peer.createDataChannel("d"); peer.setLocalDescription()
              }},
            ]) try {{ attempt() }} catch {{}}
            setTimeout(() => document.body.append("tried"), 1000)</script>"""

        async def respond(call, _):
            return Reply(302, (("location", f"http://{at}/to"),)) if "moved" in call.url else None

        # A page on loopback is a secure context, and is allowed the most.
        order = Order(f"http://{at}/", Reply(200, HTML, markup.encode()), "bot", 30, respond)
        assert b"tried" in builder.runner.run(builder.browser.build(order))
        assert select.select([tcp, udp], [], [], 0.2)[0] == []


def test_a_killed_crawler_leaves_no_browser():
    program = """if True:
        import asyncio
        from crawler.render.browser import Browser
        from crawler.render.messages import Order, Reply
        from crawler.render.find_browser import find_browser

        async def respond(call, clock):
            print(flush=True)

        markup = b"<script src=a></script><script>for (;;);</script>"
        page = Reply(200, (("content-type", "text/html"),), markup)
        order = Order("http://site.test/", page, "bot", 60, respond)
        asyncio.run(Browser(find_browser(None)).build(order))
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        started = descendants(process.pid)
        process.kill()
    assert len(started) > 2

    def none_is_left():
        assert not any(map(command_of, started))

    eventually(none_is_left)


def test_a_frozen_driver_is_replaced_and_leaves_no_process(monkeypatch):
    with asyncio.Runner() as runner:
        others, builder = set(descendants(os.getpid())), Builder(runner)
        builder.run("")
        started = set(descendants(os.getpid())) - others
        (driver,) = (each for each in started if "run-driver" in command_of(each))
        os.kill(driver, signal.SIGSTOP)
        monkeypatch.setattr("crawler.render.browser._STOP_SECONDS", 1)
        monkeypatch.setattr("crawler.render.tab._TIDYING_SECONDS", 1)
        try:
            assert "again" in builder.run("m.append('again')", seconds=5).text
        finally:
            runner.run(builder.browser.close())

    def none_is_left():
        assert not any(map(command_of, started))

    eventually(none_is_left)


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    with pytest.raises(NoBrowser, match="-browser: /no/chromium"):
        find_browser("/no/chromium")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoBrowser, match="apt install chromium"):
        find_browser(None)
