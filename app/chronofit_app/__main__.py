"""`python -m chronofit_app` does what `chronofit` does."""

import sys

from chronofit_app.launch import main

sys.exit(main())
