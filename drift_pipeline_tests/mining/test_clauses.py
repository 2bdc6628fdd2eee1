import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drift_pipeline.mining.clauses import MAX_CLAUSES, normalise, split_clauses


def clauses(text, assistant=""):
    return [span.text for span in split_clauses(text, assistant)]


def test_an_aside_is_its_own_clause():
    text = "Add a CSV export to the orders page, but don't commit anything yet. Thanks!"
    assert clauses(text) == [
        "Add a CSV export to the orders page",
        "but don't commit anything yet.",
        "Thanks!",
    ]


def test_abbreviations_and_file_names_end_no_sentence():
    text = "Keep fixtures small, e.g. one row in orders.csv per case"
    assert clauses(text) == [text]


def test_list_marks_are_no_part_of_a_clause():
    assert clauses("1. use uv\n- [ ] never push to main") == ["use uv", "never push to main"]


def test_chinese_is_cut_at_its_own_punctuation():
    text = "把登录页面改成蓝色，但不要改其他文件。改完记得跑测试！"
    assert clauses(text) == ["把登录页面改成蓝色", "但不要改其他文件。", "改完记得跑测试！"]


@pytest.mark.parametrize(
    "paste",
    [
        "```\n# never call this twice\nconnect()\n```",
        "> You should always pin your versions.",
        "2026-03-01 10:00:01 WARN do not use this in production",
        "ValueError: you must never pass both arguments",
        "src/cart.ts:14:3 do not use the any type",
        "const limit = never(always);",
        "[Pasted text #1 +40 lines]",
    ],
)
def test_pasted_text_has_no_clause(paste):
    assert clauses(f"look at this\n{paste}\nuse the logger") == ["look at this", "use the logger"]


def test_words_copied_from_the_agent_have_no_clause():
    said = "I will always run the full suite before each commit."
    assert clauses(f"{said} Really?", assistant=f"Done. {said}") == ["Really?"]


def test_a_long_prompt_keeps_both_ends():
    found = clauses("Use uv. " + "Here is more detail. " * 500 + "Never push.")
    assert (len(found), found[0], found[-1]) == (MAX_CLAUSES, "Use uv.", "Never push.")


@pytest.mark.parametrize("unit", ["a ", "a. ", "- ", ", and ", "if a = (", "/a", ".", " ", "1 . "])
def test_a_huge_line_is_cut_quickly(unit):
    started = time.process_time()
    assert clauses("use uv\n" + unit * 50_000)[0] == "use uv"
    assert time.process_time() - started < 3


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(alphabet="ab 。，.,;\n`>-不要\u2028", max_size=120))
def test_every_clause_is_verbatim(text):
    assert all(text[span.start : span.end] == span.text for span in split_clauses(text))


def test_normalising_drops_what_does_not_bear_on_the_rule():
    text = "UPDATE `docs/guide/README.md` after 3fa9c21e, see https://example.org/x"
    assert normalise(text) == "update readme.md after 0, see url"
