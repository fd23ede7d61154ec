"""Installs what the tests need and runs them. Arguments go to pytest.

`--quick` leaves out the tests that need a browser, a server, a download or several seconds.
"""

import sys

from install import PYTHON, install, run

QUICK = ["-m", "not slow and not pretrained"]

install("dev")
arguments = [word for given in sys.argv[1:] for word in (QUICK if given == "--quick" else [given])]
# Three keep two cores busy, since tests wait on servers and browsers.
run(PYTHON, "-m", "pytest", "--numprocesses=3", "--dist=loadfile", *arguments)
