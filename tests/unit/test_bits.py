from hypothesis import given, settings
from hypothesis import strategies as st

from testcarve.impact.links import updated
from testcarve.model.bits import Links, Sets, bits_of, set_of, spelt, spelt_places
from testcarve.model.impact import DependencyMap

_PLACES = st.sets(st.integers(0, 70) | st.integers(49_000, 50_000))
_NAMES = st.sampled_from("abcdef")
_TRAILS = st.dictionaries(_NAMES, st.sets(st.tuples(_NAMES, _NAMES), max_size=4))


@settings(derandomize=True)
@given(_PLACES, _PLACES)
def test_a_set_is_the_same_in_every_form(places, more):
    bits, table = sum(1 << at for at in places), Sets()
    table.add("a", bits)
    table.add("a", set_of(more))

    assert (set_of(places), list(bits_of(bits)), spelt_places(places)) == (bits, sorted(places), spelt(bits))
    assert Links({"node": {"now": spelt(bits), "version 2": f"{bits:x}"}})["node"] == {"now": bits, "version 2": bits}
    assert set(bits_of(table["a"])) == places | more


def test_a_late_member_takes_no_more_room_than_an_early_one():
    assert spelt(1 << 50_000) == "50000:1"


def trails_in(known, links):
    rows = ((node, user, bits) for node, row in links.items() for user, bits in row.items())
    return {(known.contexts[at], node, user) for node, user, bits in rows for at in bits_of(bits)}


@settings(derandomize=True)
@given(_TRAILS, _TRAILS, st.sets(_NAMES))
def test_a_partial_run_replaces_only_what_it_is_told_to(first, second, replaced):
    before = updated(DependencyMap(), first, {}, ())

    after = updated(before, second, {}, replaced)

    old, new = ({(name, *link) for name, trail in each.items() for link in trail} for each in (first, second))
    kept = new | {each for each in old if each[0] not in replaced}
    assert trails_in(after, after.links) == kept
    assert trails_in(before, after.former) == old - kept
