"""Checks of a built site: the one that SHMLIB_SITE names, or else a preview of two chapters."""

import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from shmlib.book.build import build
from shmlib.bundled import ROOT

pytestmark = pytest.mark.book


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if os.environ.get("SHMLIB_SITE"):
        return Path(os.environ["SHMLIB_SITE"]).resolve()
    return build(tmp_path_factory.mktemp("site"), only=["primer", "z24_record"]).parent


@pytest.fixture(scope="module")
def pages(site):
    paths = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    return {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in paths}


def test_internal_links_lead_somewhere_and_nothing_loads_from_outside(pages):
    anchors = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in pages.items()}
    faults = []
    for path, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            address = urlsplit(tag.get("href") or tag.get("src") or "")
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            if address.netloc or address.scheme:
                sound = tag.name == "a" or address.scheme == "data"
            elif address.fragment.endswith((".ipynb", ".md")):
                sound = "SHMLIB_SITE" not in os.environ  # a preview lacks the other pages
            elif address.fragment and target in anchors:
                sound = unquote(address.fragment) in anchors[target]
            else:
                sound = target.exists()
            if not sound:
                faults.append(f"{path.name}: {address.geturl()}")
    assert not faults


def test_every_name_in_the_map_of_the_papers_links_to_the_api(site, pages):
    soup = pages.get(site / "book" / "reference" / "papers.html")
    if soup is None:
        pytest.skip("needs the whole book: set SHMLIB_SITE")
    assert soup.select("a > code.xref")
    assert not soup.select(":not(a) > code.xref")


def test_site_holds_no_data_file_and_no_assignment(site):
    files = [path.relative_to(site) for path in site.rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in {".csv", ".mat", ".nc"}]
    assert not [path for path in files if "assignments" in path.parts]
    notebooks = [(site / path).read_text("utf-8") for path in files if path.suffix == ".ipynb"]
    assert notebooks
    for private in ("BEGIN SOLUTION", ROOT.as_posix() + "/"):
        assert not any(private in text for text in notebooks)


def test_no_chapter_printed_a_warning(site):
    notebooks = site.glob("_sources/notebooks/*.ipynb")
    noisy = {path.stem: '"name": "stderr"' in path.read_text("utf-8") for path in notebooks}
    assert noisy
    assert not any(noisy.values()), noisy


def test_pages_render_offline_in_a_browser(site, pages):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        for path in (path for path, soup in pages.items() if soup.select("article h1")):
            tab.goto(path.as_uri())
            if tab.locator(".math").count():
                tab.wait_for_selector("mjx-container", state="attached")
            assert not tab.locator("mjx-merror").count(), path
            assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
            assert tab.evaluate(
                """[...document.querySelectorAll('figure.result img')].every(image =>
                   image.naturalWidth && image.alt && image.nextElementSibling.innerText)"""
            ), path
        assert not [url for url in asked if url.startswith("http")]

        tab.goto((site / "notebooks" / "primer.html").as_uri())
        assert tab.locator("figure.result img").count() >= 3
        assert "Simulated data" in tab.locator("p.origin").inner_text()
        tab.locator(".primary-toggle:visible").first.click()
        tab.locator(".bd-sidebar-primary").get_by_text("The Z24 record").click()
        tab.wait_for_url("**/z24_record.html")
