"""How the combination and each expert did: scores, their breakdown, the best fixed blend and the champion."""
