"""Recalled text is framed, so that it is known when it comes back."""

import re

# A frame that was cut off still opens at the end of a line. A mere mention of the tag does not.
_FRAMED = re.compile(r"<recalled_memory>(?:.*?</recalled_memory>|\r?\n.*)", re.DOTALL)


def without_recalled(text: str) -> str:
    return _FRAMED.sub("", text).strip() if _FRAMED.search(text) else text
