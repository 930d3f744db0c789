"""Signed URLs, which expire, so that a document must be kept under the URL that leads to one."""

import re

_SIGNATURE = re.compile(
    r"[?&](?:(?:x-(?:amz|goog|oss|bce|tos)-|q-|oauth_)?signature|sig|hmac|temp_url_sig|tempauth"
    r"|__token__|hdnts|md5=[^&]+&expires|expires=\d+&(?:md5|token)|token=[^&]+&expires)=[^&]",
    re.IGNORECASE,
)


def is_signed(url: str) -> bool:
    # Single sign-on signs its URLs too, and they lead to a login form.
    return _SIGNATURE.search(url) is not None and "SAMLRequest=" not in url
