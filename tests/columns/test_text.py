"""Text and vectors as columns: their terms, their distances and what the rows keep of them."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import nearkin
from nearkin.columns.words.tokens import Tokens
from nearkin.columns.words.vocabulary import Vocabulary
from nearkin.core.notices import collect_notices
from nearkin.core.options import checked
from nearkin.core.reading import AS_DETECTED
from nearkin.core.settings import METRICS, Settings
from nearkin.data.dataset import Dataset
from nearkin.space.scaled import ScaledSpace
from nearkin.tables import read_table

AS_TEXT = {"kind": {"x": "text"}}


def sentences(count, seed=0, words=6):
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0).choice(list("abcdefghiklmnoprstu"), (60, 6))
    lexicon = ["".join(word[: 3 + i % 4]) for i, word in enumerate(letters)]
    return [" ".join(random.choice(lexicon, words)) for _ in range(count)]


def rows_of(cells, learns=False, **options):
    table = read_table(pl.DataFrame({"x": cells}))
    return Dataset.infer(table, checked(Settings, options), AS_DETECTED, learns=learns)


def encoded(cells, known):
    return Dataset.encode(read_table(pl.DataFrame({"x": cells})), known.schema)


def distances(rows, scale="minmax", metric="euclidean"):
    points = ScaledSpace.fit(rows, scale, metric).place(rows).points
    power = {"manhattan": 1, "chebyshev": np.inf}.get(metric, 2)
    return np.linalg.norm(points[:, None] - points, power, axis=2)


def words_of(text):
    tokens = Tokens.of([text])
    return [tokens.phrase(word, word) for word in range(len(tokens.starts))]


def terms_of(text):
    tokens = Tokens.of([text])
    return tokens.distinct(tokens.all_terms())[1].tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Charged TWICE, again!", ["charged", "twice", "again", "!"]),
        ("Action,Sci-Fi|Drama", ["action", "sci-fi", "drama"]),
        ("Возврат денег", ["возврат", "денег"]),
        ("退款 ok", ["退", "款", "ok"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("😡😡👍", ["😡", "😡", "👍"]),
        (" ... ", []),
        ("", []),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert words_of(text) == words


def test_case_accents_and_hyphens_make_no_other_terms():
    assert terms_of("José's X-200") == terms_of("JOSES  x200")


def test_the_hashes_that_saved_models_hold_stay_as_they_are():
    assert terms_of("ab c") == [256370, 361238, 392119, 614880, 752330, 845265, 851387]


def test_vectors_are_scikit_learns_tf_idf():
    texts = sentences(40)

    def runs(text):
        padded = [f" {word} " for word in text.split()]
        return [w[i : i + n] for w in padded for n in (3, 4) for i in range(len(w) - n + 1)]

    halves = [
        TfidfVectorizer(binary=True, min_df=2, **how).fit_transform(texts).toarray()
        for how in ({"ngram_range": (1, 2)}, {"analyzer": runs})
    ]
    expected, found = normalize(np.hstack(halves)), Vocabulary.fit(texts, 10_000)[1].toarray()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-12)


@pytest.fixture(scope="module")
def learned():
    return rows_of(sentences(80), learns=True, **AS_TEXT)


@given(st.lists(st.text(max_size=30) | st.sampled_from(sentences(9, 1)), min_size=1, max_size=8))
def test_a_rows_features_are_the_same_bits_in_any_batch(learned, texts):
    space = ScaledSpace.fit(learned, "minmax", "euclidean")
    together, alone = encoded([*texts, *sentences(3)], learned), encoded(texts[-1:], learned)
    np.testing.assert_array_equal(together.values[-4], alone.values[0])
    np.testing.assert_array_equal(space.place(together).points[-4], space.place(alone).points[0])


def test_blocks_of_texts_change_nothing():
    texts = [*sentences(5000, words=1), "long " * 1999, *sentences(3000)]
    vocabulary, vectors = Vocabulary.fit(texts, 10_000)
    assert (vocabulary.vectors(texts[::-1])[::-1] != vectors).nnz == 0


def test_topics_do_not_depend_on_the_order_of_rows(learned):
    backwards = rows_of(sentences(80)[::-1], learns=True, **AS_TEXT)
    assert learned.values.shape[1] == 13
    np.testing.assert_array_equal(backwards.values[::-1], learned.values)


@pytest.mark.parametrize("metric", METRICS)
def test_near_spellings_are_near_and_strangers_differ_as_categories_do(metric):
    names = ["Senior Engineer", "senior  enginer", "Bus Driver", "SENIOR ENGINEER"]
    apart = distances(rows_of(names, **AS_TEXT), metric=metric)[0]
    assert apart[3] == 0 < apart[1] <= apart[2]
    assert apart[2] == pytest.approx(1, abs=0.1)
    assert metric == "chebyshev" or apart[1] < 0.8


@pytest.mark.parametrize("scale", ["learned", "minmax", "standard", "rank", "none"])
def test_text_that_is_asked_for_predicts_and_is_saved_under_every_scaling(scale):
    texts = [
        f"{'Refund please' if i % 2 else 'Thanks'} {s}" for i, s in enumerate(sentences(60, 0, 2))
    ]
    known = pl.DataFrame({"x": texts, "y": ["calm", "cross"] * 30})
    model = nearkin.fit(known, scale=scale, **AS_TEXT)
    new = pl.DataFrame({"x": ["refund pleese now", "thanks!", "", "😡" * 9, None, "zzz" * 5000]})
    with collect_notices(silent=True) as notices:
        result = model.predict(new)
    assert result["prediction"].to_list()[:2] == ["cross", "calm"]
    assert result["prediction"].null_count() == 0
    assert [notice.code for notice in notices] == ["cut"]
    model.save("model.nearkin")
    again = nearkin.load("model.nearkin")
    assert again.predict(new).equals(result)
    assert re.search(r"Refund please \w", str(again.explain(new[:1])))


def test_a_text_that_names_the_rows_still_labels_them():
    rows = rows_of([f"C{n:04}" for n in range(30)], **AS_TEXT)
    assert (rows.schema.order, rows.schema.label) == (("x",), "x")


def test_differences_are_the_words_that_only_one_side_has():
    rows = rows_of(["Black kettle 2L", "white Kettle 2L", "kettle 2L", ""], **AS_TEXT)
    assert rows.take(np.array([0, 0, 2, 2, 2])).differences(
        0, rows.take(np.array([1, 2, 0, 2, 3]))
    ).to_list() == [
        '"Black" vs "white"',
        'has "Black"',
        'lacks "Black"',
        "the same words",
        '"kettle 2L" vs blank',
    ]


def test_a_misspelt_value_of_a_many_valued_category_is_the_known_one():
    titles = sentences(50, words=3)
    known = rows_of(titles * 3, learns=True)
    assert known.schema.compared[0].kind == "category"
    typed = [titles[7][:-2] + titles[7][-1], titles[7] + " 2", "qqq zzz", "", titles[9]]
    new = encoded(typed, known)
    assert new.values[:, 0].tolist() == [known.values[7, 0], -1, -1, -1, known.values[9, 0]]
    assert new.shown_column(0).to_list() == [cell or "blank" for cell in typed]
    assert np.linalg.norm(known.values[:, 1:] - new.values[1, 1:], axis=1).argmin() == 7
    assert rows_of(titles * 3).values.shape[1] == 1


@pytest.mark.parametrize("scale", ["minmax", "standard", "rank", "none"])
def test_a_vectors_coordinates_keep_one_scale(scale):
    vectors = np.random.default_rng(0).normal(size=(30, 4)) * [100, 10, 1, 0.1]
    expected = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    typical = 1 if scale == "none" else np.sqrt((expected**2).mean())
    np.testing.assert_allclose(distances(rows_of(vectors.tolist()), scale), expected / typical)


def test_long_vectors_are_learned_from_and_saved():
    random = np.random.default_rng(0)
    side = random.integers(2, size=160)
    vectors = random.normal(size=(160, 100)) + side[:, None] * random.normal(size=100)
    table = pl.DataFrame({"x": vectors.astype(np.float32), "y": np.array(["a", "b"])[side]})
    nearkin.fit(table[:120]).save("model.nearkin")
    model = nearkin.load("model.nearkin")
    result = model.predict(table[120:].drop("y"))
    assert (result["prediction"] == table["y"][120:]).all()
    assert model.predict(table[120:121].drop("y")).equals(result[:1])
    assert model.predict(pl.DataFrame({"x": [None]}))["prediction"].null_count() == 0


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ([1.0], "is not a list of 2 numbers"),
        ("a", "is not a list"),
        ([np.inf, 0], "past the limit"),
    ],
)
def test_a_vector_that_does_not_fit_is_refused(cell, message):
    with pytest.raises(nearkin.InputError, match=message):
        encoded([cell], rows_of([[1.0, 2.0], None, [2.0, 5.0]]))


def test_lists_of_unequal_length_are_no_vectors():
    with pytest.raises(nearkin.InputError, match="not equally long"):
        rows_of([[1.0, 2.0], [3.0]])
