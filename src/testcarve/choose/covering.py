"""The cheapest set of tests that has all the features of a bigger one."""

import heapq
from collections import Counter
from collections.abc import Hashable, Mapping, Set

from testcarve.model.outcomes import Verified


def cover(features: Mapping[Verified, Set[Hashable]], covered: Set[Hashable] = frozenset()) -> list[Verified]:
    """Greedy by features gained for the cost, then without any test that later ones made needless."""
    have = set(covered)
    tests = list(features)
    queue = [(-len(features[test] - have) / test.cost, at) for at, test in enumerate(tests)]
    heapq.heapify(queue)
    chosen = []
    while queue:
        _, at = heapq.heappop(queue)
        gain = -len(features[tests[at]] - have) / tests[at].cost
        if queue and (gain, at) > queue[0]:
            heapq.heappush(queue, (gain, at))
        elif gain:
            chosen.append(tests[at])
            have |= features[tests[at]]
    holders = Counter(feature for test in chosen for feature in features[test] - covered)
    for test in sorted(chosen, key=lambda test: -test.cost):
        if all(holders[feature] > 1 for feature in features[test] - covered):
            chosen.remove(test)
            holders.subtract(features[test] - covered)
    return chosen
