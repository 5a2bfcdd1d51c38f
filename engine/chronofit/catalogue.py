"""Everything that users can run: the analyses of data, and the studies that simulate for them."""

from chronofit.analyses import catalogue
from chronofit.planning import entries

ANALYSES = catalogue.ANALYSES | {item.name: item for item in entries.ANALYSES}
SIMULATORS = catalogue.SIMULATORS
KINDS, DESCRIPTION = catalogue.KINDS, catalogue.DESCRIPTION
