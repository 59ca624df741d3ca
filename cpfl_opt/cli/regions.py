"""A density's regions, as an argument gives them."""

import os
from typing import Any

from cpfl_opt.files.documents import parse_one
from cpfl_opt.files.sources import STANDARD_INPUT, opened


def regions_of(text: str) -> Any:
    """The text itself, or the JSON in the file that it names."""
    if text != STANDARD_INPUT and not os.path.exists(text):
        return text
    with opened(text) as stream:
        return parse_one(stream.read())
