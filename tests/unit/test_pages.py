from hypothesis import given, settings
from hypothesis import strategies as st

from testcarve.verify.pages import pieces


def test_a_small_number_comes_with_its_label():
    page = "<ul><li><b>Copies:</b> 7</li>\n<li>3</li><li class='x'>Ada &amp; Alan</li></ul>"

    assert [piece.text for piece in pieces(page)] == ["Copies:", "Copies:</b> 7<", ">3<", "Ada &amp; Alan"]


def test_alerts_and_attributes_are_told_apart_and_scripts_are_left_out():
    page = '<div><ul class="errorlist"><li>Too short.</li></ul><input value="Ada"><script>go("now")</script></div>'

    assert pieces(page) == [("Too short.", "alert"), ('value="Ada"', "attribute")]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["<p>", "</p>", '<a href="/x">', "\n", " ", "7", "tea", "&lt;", '"', "é"])))
def test_each_piece_can_be_found_in_its_page(parts):
    page = "<div>" + "".join(parts)

    assert all(piece.text in page for piece in pieces(page))
