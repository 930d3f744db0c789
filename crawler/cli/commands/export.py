"""The jobs that write the cache out: as a folder tree, or as a WARC file."""

from pathlib import Path

from crawler.cli.console import DONE, FAILED, LOOK
from crawler.cli.invocation import Invocation
from crawler.mirror.export import Style, Written, export
from webbase import UsageError


def do_export(call: Invocation) -> int:
    root, failures = _path(call, "export"), []
    if root.exists() and not root.is_dir():
        raise UsageError(f"-export: {root} is no folder")

    def failed(error: OSError) -> None:
        failures.append(error)
        call.console.warn(f"cannot write {error.filename}: {error.strerror}")

    written = export(call.workspace.base, root, call.selection(), Style(verify=True), failed)
    pages, changed = written.pages - len(written.lost) - len(failures), len(written.files)
    counts = {"pages": pages, "written": changed, "damaged_cache": len(written.lost)}
    call.console.summary(counts, f"{pages:,} pages are in {root}; {changed:,} files were written")
    code = _verdict(call, written)
    return FAILED if failures else code


def do_warc(call: Invocation) -> int:
    from crawler.mirror.warc import write_warc

    path = _path(call, "warc")
    if path.is_dir():
        raise UsageError(f"-warc: {path} is a folder; name a file, such as site.warc.gz")
    written = write_warc(call.workspace.base, path, call.selection())
    counts = {"pages": written.pages, "damaged_cache": len(written.lost)}
    call.console.summary(counts, f"{written.pages:,} pages are in {path}")
    return _verdict(call, written)


def _path(call: Invocation, option: str) -> Path:
    if call.given[option] in ("", "-"):
        raise UsageError(f"-{option} needs a path to write to")
    return Path(call.given[option])


def _verdict(call: Invocation, written: Written) -> int:
    if not written.lost:
        return DONE
    call.console.warn(
        f"{len(written.lost):,} pages were left out, such as {written.lost[0]}: their cache files"
        " are missing or damaged; -rehook and then -update fetch them again"
    )
    return LOOK
