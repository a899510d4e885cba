"""Web addresses, e-mail addresses and paths, which must stay as written however they are spelt."""

import re

# Chinese runs on with no space, so only a path or a query is taken to hold Chinese characters.
_PATH = r"[^\s，。；、！？（）“”《》<>\"]*+"
ADDRESS = re.compile(
    rf"(?:(?<![a-z])[a-z]{{2,8}}://|www\.)[a-z0-9.:@_-]*+(?:[/?#]{_PATH})?"
    rf"|(?<![a-z0-9.-])[a-z0-9.-]++(?:(?<=\.com|\.org|\.net)|(?<=\.cn|\.hk|\.tw|\.io))/{_PATH}"
    r"|(?<![a-z0-9._+-])[a-z0-9._+-]++@[a-z0-9-]++\.[a-z0-9.-]++"
    rf"|(?<![a-z0-9/])(?:[a-z]:\\|~/|/(?:home|users|usr|var|etc|opt|mnt|tmp|data)/){_PATH}",
    re.IGNORECASE,
)
