"""Opening data: choosing files, reading them off the GUI thread and checking the reading."""

from chronofit_app.importing.importer import Importer

__all__ = ["Importer"]
