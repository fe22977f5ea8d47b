import re

import pytest

from tests.docs.pages import PAGES, ROOT, prose


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = ((ROOT / page).parent / file).resolve() if file else (ROOT / page).resolve()
        assert target.exists(), file
        assert not anchor or anchor in anchors(str(target.relative_to(ROOT.resolve()))), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert {"README.md", *re.findall(r"\((docs/[\w-]+\.md)\) \|", PAGES["README.md"])} == set(PAGES)
