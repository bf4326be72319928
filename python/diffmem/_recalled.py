"""Recalled text is framed, so that it is known when it comes back."""

import re

_FRAMED = re.compile(r"<recalled_memory>.*?(?:</recalled_memory>|\Z)", re.DOTALL)


def without_recalled(text: str) -> str:
    return _FRAMED.sub("", text).strip() if "<recalled_memory>" in text else text
