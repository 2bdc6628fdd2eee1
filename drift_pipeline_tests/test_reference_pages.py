import pytest

from drift_pipeline_tests.reference_pages import DOCS, PAGES


@pytest.mark.parametrize("page", PAGES)
def test_the_page_matches_the_code(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "Run `make docs`."
