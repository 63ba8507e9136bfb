from hypothesis import given
from hypothesis import strategies as st

from support.search.passages import LONGEST, split

PIECES = ["word ", "A sentence. ", "\n", "\n\n", "\n# Heading\n\n", "x" * 700, "long one " * 40]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_nothing_is_lost_and_no_passage_is_long(markdown):
    passages = split(markdown)
    assert "".join("".join(passages).split()) == "".join(markdown.split())
    assert max(map(len, passages)) <= LONGEST * 1.3


def test_a_heading_starts_a_passage_and_stays_with_its_text():
    assert split("Intro.\n## Fees\n\nNone.") == ["Intro.", "## Fees\n\nNone."]
