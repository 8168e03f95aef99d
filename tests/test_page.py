import matplotlib.pyplot as plt
import pandas as pd
import pytest

from shmlib import datasets
from shmlib.book import page

MARKUP = '<b onclick="x">'


@pytest.fixture
def shown(monkeypatch):
    pages = []
    monkeypatch.setattr(page, "display", lambda content: pages.append(content.data))
    monkeypatch.setattr(page, "glue", lambda name, content: pages.append(content.data))
    return pages


def test_users_text_stays_text(shown):
    frame = pd.DataFrame({MARKUP: [MARKUP]}, index=[MARKUP])
    frame.attrs = {"origin": "supplied", "source": MARKUP}
    page.begin(frame)
    page.table(frame, caption=MARKUP, origin=frame)
    page.figure(plt.figure(), caption=MARKUP, alt=MARKUP, origin=frame)
    page.finding(
        "a",
        claim=MARKUP,
        published=MARKUP,
        ours=MARKUP,
        rule=MARKUP,
        verdict="reproduced",
        origin=frame,
    )
    assert len(shown) == 4
    assert all("&lt;b" in html and "<b " not in html for html in shown)


def test_simulated_data_is_labelled_in_the_image_and_the_caption(shown):
    figure = plt.figure()
    page.figure(figure, caption="A.", alt="B", origin=[datasets.z24(), "measured"])
    assert figure.texts[0].get_text() == "Measured and simulated data"
    assert "<em>Measured and simulated data.</em>" in shown[0]


def test_data_without_an_origin_cannot_be_shown():
    with pytest.raises(ValueError, match="origin"):
        page.begin(pd.DataFrame())


def test_table_formats_numbers_by_column(shown):
    frame = pd.DataFrame({"rate": [0.0123, None], "rows": [3029, 431]})
    page.table(frame, caption="", formats={"rate": ".1%", "rows": "{:,}"})
    assert all(f"<td>{cell}</td>" in shown[0] for cell in ["1.2%", "–", "3,029"])
