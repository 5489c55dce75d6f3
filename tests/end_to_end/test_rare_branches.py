"""A branch that comes once, long after its function was sampled."""

SOURCE = """
    def postage(grams):
        if grams == 150_000:
            return 9900
        return 490


    def kind_of_top(stack):
        if stack.pop() == "joker":
            return "wild"
        return "plain"
"""

DRIVER = """
    import cards

    for n in range(200_000):
        cards.postage(n)
        cards.kind_of_top(["ace", "joker" if n == 170_000 else "two"])
"""


def test_it_is_tested_or_else_reported_and_awaited_by_the_next_recording(project):
    first = project.write({"cards.py": SOURCE}).carve(DRIVER)

    assert not project.misses("cards.py", ("9900", "990"))
    # By the time that branch fired, the joker had left the stack.
    assert first["lost_branches"] == ["cards.py:8"]
    assert project.misses("cards.py", ('"wild"', '"tame"'))

    second = project.carve(DRIVER)

    assert second["lost_branches"] == []
    assert not project.misses("cards.py", ('"wild"', '"tame"'))
