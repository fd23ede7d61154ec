"""Installs what the tests need and runs them. Arguments go to pytest.

`--quick` leaves out the tests that need a browser, a server, a download or several seconds.
"""

import sys

from install import PYTHON, install, is_installed, run

# Three workers keep two cores busy, since tests wait on servers and browsers. Quick ones do not.
ALL = ["--numprocesses=3", "--dist=loadfile"]
QUICK = ["--numprocesses=auto", "--maxprocesses=4", "-m", "not slow and not pretrained"]

if not is_installed("dev"):
    install("dev")
arguments = [word for given in sys.argv[1:] for word in (QUICK if given == "--quick" else [given])]
run(PYTHON, "-m", "pytest", *ALL, *arguments)
