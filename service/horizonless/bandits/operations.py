"""The operations of the bandits, from which the server builds their routes and the spec."""

from horizonless.bandits.routes.bandit import BANDIT
from horizonless.bandits.routes.evaluate import EVALUATE
from horizonless.bandits.routes.segments import SEGMENTS

OPERATIONS = [BANDIT, SEGMENTS, EVALUATE]
