# SPDX-License-Identifier: MIT
"""Every link in the documentation, and every page that the code names, exists."""
import re

import harness
from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = {*(path.parent for path in ROOT.glob("*/CMakeLists.txt")),
                  ROOT / "cmake", ROOT / "include", ROOT / "scripts"}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """Returns the anchors that GitHub gives to the page's headings."""
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


class Links(harness.EndToEndTest):
    def test_relative_links_resolve(self):
        links = [(page, link) for page in PAGES
                 for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)",
                                        re.sub(r"`[^`\n]*`", "", prose(page)))]
        self.assertIn((ROOT / "README.md", "docs/tutorial.md"), links)
        self.assertEqual([f"{page.relative_to(ROOT)}: {link}" for page, link in links
                          if not resolves(page, link)], [])

    def test_pages_that_the_code_names_exist(self):
        paths = [path for folder in SOURCE_FOLDERS for path in folder.rglob("*")]
        named = [(path, page) for path in [ROOT / "CMakeLists.txt", *paths] if path.is_file()
                 for page in re.findall(r"\bdocs/[-\w/]+\.(?:md|png)",
                                        path.read_text(errors="replace"))]
        self.assertIn((ROOT / "cmake/Packaging.cmake", "docs/install.md"), named)
        self.assertEqual([f"{path.relative_to(ROOT)}: {page}" for path, page in named
                          if not (ROOT / page).exists()], [])
