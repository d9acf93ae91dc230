"""Windows, batches and n-grams."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tingchao.models.batching import WINDOW, of_equal_length, of_like_length, windows
from tingchao.models.ngrams import find_ngrams
from tingchao.models.training.examples import labelled
from tingchao.models.training.linear import fit_ngrams, syllable_numbers

SILENT = np.zeros(0, np.uint16)


def hashes(text, target="", sounds=SILENT):
    return set(find_ngrams([text], [target], sounds)[0].tolist())


@given(st.integers(0, 2000))
def test_every_short_phrase_is_whole_in_some_window(length):
    text = "".join(chr(0x4E00 + n) for n in range(length))
    pieces = windows(text)
    assert all(len(piece) <= WINDOW and piece in text for piece in pieces)
    joined = "|".join(pieces)
    assert all(text[start : start + 10] in joined for start in range(length))


@given(st.lists(st.integers(1, 300)), st.integers(1, 600))
def test_batches_hold_each_sequence_once_and_keep_to_the_budget(lengths, budget):
    for batches in (list(of_equal_length(lengths, budget)), list(of_like_length(lengths, budget))):
        assert sorted(n for batch in batches for n in batch) == list(range(len(lengths)))
        assert all(len(b) == 1 or len(b) * max(lengths[n] for n in b) <= budget for b in batches)
    assert all(len({lengths[n] for n in batch}) == 1 for batch in of_equal_length(lengths, budget))


@given(st.lists(st.text("听潮水a 😀", max_size=8), min_size=1, max_size=5))
def test_each_text_gets_its_own_ngrams_once(texts):
    found, rows = find_ngrams(texts, [""] * len(texts), SILENT)
    for row, text in enumerate(texts):
        grams = {text[start : start + n] for n in (1, 2, 3) for start in range(len(text) - n + 1)}
        assert found[rows == row].tolist() == sorted(hashes(text))
        assert len(hashes(text)) == len(grams)


def test_ngrams_are_apart_by_target_and_alike_by_sound():
    assert not hashes("太好了", "甲") & hashes("太好了", "乙")
    assert not hashes("笨蛋") & hashes("本 但")
    assert hashes("笨蛋", sounds=syllable_numbers()) & hashes("本 但", sounds=syllable_numbers())


def test_refitting_learns_new_words_and_keeps_the_old():
    def rows(word, label):
        return [labelled(f"{word}{n}", "bullying", label) for n in range(8)]

    old = fit_ngrams(rows("笨蛋", "other") + rows("早安", "none"), "bullying")
    new = fit_ngrams(rows("茄子", "gender") + rows("早安", "none"), "bullying", prior=old)
    assert new.logits(["笨蛋", "茄子", "早安"], [""] * 3).argmax(1).tolist() == [1, 0, 2]
    assert not new.logits(["未见"], [""]).any()
