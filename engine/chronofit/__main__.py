"""`python -m chronofit`: the command line, where Qt is not installed or not wanted."""

import sys

from chronofit.cli import main

sys.exit(main(sys.argv[1:]))
