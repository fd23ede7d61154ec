"""A command's arguments on Windows, whose shells leave wildcards to the program."""

import glob
import os
import sys


def arguments() -> list[str]:
    """What the user typed, with ``round*.xlsx`` and ``~/data.csv`` expanded on every system.

    Click's own expansion changes more: the label ``$$`` becomes ``$``, and the file
    ``export[1].csv`` becomes ``export1.csv`` if there is one.
    """
    if sys.platform != "win32":
        return sys.argv[1:]
    words = []
    for word in sys.argv[1:]:
        path = os.path.expanduser(word) if word.startswith(("~/", "~\\")) else word  # noqa: PTH111
        pattern = glob.escape(path).replace("[*]", "*")
        words += ("*" in path and sorted(glob.glob(pattern))) or [path]  # noqa: PTH207
    return words
