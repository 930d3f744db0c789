"""How the files of binary formats start."""

import re

from crawler.extract.detect.containers import COMPOUND, ZIP

# These count only in a sample with binary bytes, so a text may start with "BM" or "GIF89a".
SIGNATURES = [
    (re.compile(signature, re.DOTALL), kind)
    for signature, kind in [
        (rb"\x89PNG\r\n\x1a\n", "image/png"),
        (rb"\xff\xd8\xff", "image/jpeg"),
        (rb"GIF8[79]a", "image/gif"),
        (rb"RIFF....WEBP", "image/webp"),
        (rb"BM....\0\0\0\0", "image/bmp"),
        (rb"II\*\0|MM\0\*", "image/tiff"),
        (rb"\0\0\x01\0[^\0]\0", "image/x-icon"),
        (rb"....ftypavi[fs]", "image/avif"),
        (rb"....ftyp", "video/mp4"),
        (rb"\x1a\x45\xdf\xa3", "video/webm"),
        (rb"RIFF....AVI ", "video/x-msvideo"),
        (rb"RIFF....WAVE", "audio/wav"),
        (rb"ID3[\x02-\x04]", "audio/mpeg"),
        (rb"fLaC", "audio/flac"),
        (rb"OggS\0", "application/ogg"),
        (rb"wOFF", "font/woff"),
        (rb"wOF2", "font/woff2"),
        (rb"PK\x03\x04|PK\x05\x06", ZIP),
        (rb"\x1f\x8b\x08", "application/gzip"),
        (rb"\x28\xb5\x2f\xfd", "application/zstd"),
        (rb"BZh[1-9]1AY&SY", "application/x-bzip2"),
        (rb"\xfd7zXZ\0", "application/x-xz"),
        (rb"7z\xbc\xaf\x27\x1c", "application/x-7z-compressed"),
        (rb"Rar!\x1a\x07", "application/vnd.rar"),
        (rb".{257}ustar[\0 ]", "application/x-tar"),
        (rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", COMPOUND),
        (rb"\x7fELF|MZ.[\0\x01]|\0asm|SQLite format 3\0", "application/octet-stream"),
    ]
]
