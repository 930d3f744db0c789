"""A scratch SeaweedFS on loopback, as an S3 store."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

KEY, SECRET = "test-key", "test-secret"


def need(what, found):
    """Without it the test is left out, but in CI it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class S3Server:
    """Runs inside its `with` block. `stop` and `start` keep the data and the port."""

    def __init__(self):
        tools = os.environ.get("WEBBASE_TEST_TOOLS")
        found = (tools and shutil.which("weed", path=Path(tools, "bin"))) or shutil.which("weed")
        self._program = need("SeaweedFS's weed, on PATH or in $WEBBASE_TEST_TOOLS/bin", found)
        need("boto3: pip install '.[s3]'", find_spec("boto3"))
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.{port}" for part in parts for port in ("port", "port.grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        self.bucket, self.process = "pages", None

    def __enter__(self):
        import boto3
        from botocore.config import Config

        self._home = Path(tempfile.mkdtemp(prefix="webbase-s3-"))
        login = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        rights = {"actions": ["Admin", "Read", "Write", "List"]}
        (self._home / "s3.json").write_text(json.dumps({"identities": [login | rights]}))
        config = Config(retries={"total_max_attempts": 1}, read_timeout=20, proxies={})
        with pytest.MonkeyPatch.context() as patch:
            self.configure(patch)
            self.client = boto3.Session().client("s3", config=config)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._home)

    def configure(self, monkeypatch):
        """Make this the only store that this process knows."""
        for name in list(os.environ):
            if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
                monkeypatch.delenv(name)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def lend_to(self, shell):
        shell.env = {k: v for k, v in shell.env.items() if not k.startswith("AWS_")} | self.env

    def new_url(self):
        return f"s3://{self.bucket}/{uuid.uuid4().hex}"

    def at(self, url, name):
        return {"Bucket": self.bucket, "Key": f"{url.split('/', 3)[3]}/{name}"}

    def files(self, url):
        """The names of the cache files below a prefix."""
        prefix = self.at(url, "")["Key"]
        found = self.client.list_objects_v2(Bucket=self.bucket, Prefix=f"{prefix}cache/")
        return {item["Key"].removeprefix(prefix) for item in found.get("Contents", ())}

    def start(self):
        command = [
            *(self._program, "server", "-s3", f"-dir={self._home}", "-s3.config=s3.json"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"),
            *("-volume.max=40", "-volume.minFreeSpace=0", "-master.electionTimeout=300ms"),
            *(f"-{part}.localSocket={self._home}/{part}.sock" for part in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]
        log = self._home / "output.log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                cwd=self._home,
                env={"HOME": str(self._home), "TMPDIR": str(self._home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            if self._takes_writes():
                return
            time.sleep(0.1)
        pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-3000:]}")

    def _takes_writes(self):
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=self.bucket)
            # It can stall for a while after its first write.
            for number in range(5):
                self.client.put_object(Bucket=self.bucket, Key=f"ready/{number}", Body=b"yes")
        except (BotoCoreError, ClientError):
            return False
        return True

    def stop(self):
        """Kill it, as a crash would."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None
