"""Everything that users can run: the analyses of data, and the studies that simulate for them."""

from chronofit.analyses import catalogue
from chronofit.planning import entries, examples

ANALYSES = catalogue.ANALYSES | {item.name: item for item in entries.ANALYSES}
SIMULATORS, EXAMPLES = catalogue.SIMULATORS, examples.EXAMPLES
KINDS, DESCRIPTION = catalogue.KINDS, catalogue.DESCRIPTION
