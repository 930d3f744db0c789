"""The cache in stores that speak S3 with the faults that real ones have."""

import http.server
import json
import threading
import urllib.parse

import pytest

from tests.support.servers import hub


class Store(http.server.BaseHTTPRequestHandler):
    """Enough of S3 for a cache, with one of two faults that real stores have."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, code, body=b"", **headers):
        self.send_response(code)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, code, name):
        self.reply(code, f"<Error><Code>{name}</Code><Message>no</Message></Error>".encode())

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        checksum = self.headers["x-amz-checksum-crc32"]
        if checksum and self.server.fault == "refuses_checksums":
            return self.refuse(400, "InvalidArgument")
        self.server.objects[self.path] = body, checksum
        return self.reply(200)

    def do_DELETE(self):
        self.server.objects.pop(self.path, None)
        self.reply(204)

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if query:
            prefix = urllib.parse.parse_qs(query)["prefix"][0]
            keys = [key.removeprefix("/pages/") for key in self.server.objects]
            when = "<LastModified>2026-01-01T00:00:00Z</LastModified>"
            rows = [
                f"<Contents><Key>{k}</Key>{when}</Contents>" for k in keys if k.startswith(prefix)
            ]
            return self.reply(200, f"<ListBucketResult>{''.join(rows)}</ListBucketResult>".encode())
        if path not in self.server.objects:
            return self.refuse(404, "NoSuchKey")
        body, checksum = self.server.objects[path]
        asked = checksum and self.headers["x-amz-checksum-mode"]
        headers = {"x-amz-checksum-crc32": checksum} if asked else {}
        if self.headers["Range"]:
            return self.reply(
                206, body[:1], **headers, **{"Content-Range": f"bytes 0-0/{len(body)}"}
            )
        return self.reply(200, body, **headers)


@pytest.mark.parametrize("fault", ["refuses_checksums", "whole_checksum_on_a_range"])
def test_a_store_that_is_not_aws(shell, serve, fault):
    store = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Store)
    store.objects, store.fault = {}, fault
    threading.Thread(target=store.serve_forever, daemon=True).start()
    shell.env = {k: v for k, v in shell.env.items() if not k.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.server_port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = ["crawler", "-dir", shell.home / "d"]
    try:
        shell.run(*command, "-create", "-cache", "s3://pages/main", fork=True)
        shell.run(*command, "-robot_delay", 0, "-depth", -1, serve(hub(2)).url(), fork=True)
        done = shell.run(*command, "-json", "-update", "-noheuristics", fork=True)
        assert json.loads(done.stdout)["not_modified"] == 3
    finally:
        store.shutdown()
        store.server_close()
