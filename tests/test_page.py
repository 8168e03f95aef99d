import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from shmlib import datasets
from shmlib.book import page

MARKUP = '<b onclick="x">'


@pytest.fixture
def shown(monkeypatch):
    pages = []
    monkeypatch.setattr(page, "display", lambda data, **_: pages.append(data["text/html"]))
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
        checks={MARKUP: True},
        figures={MARKUP: MARKUP},
        origin=frame,
    )
    assert len(shown) == 4
    assert all("&lt;b" in html and "<b " not in html for html in shown)


def test_simulated_data_is_labelled_in_the_image_and_the_caption(shown):
    figure = plt.figure()
    page.figure(figure, caption="A.", alt="B", origin=[datasets.z24(), "measured"])
    assert figure.texts[0].get_text() == "Measured and simulated data"
    assert "<em>Measured and simulated data.</em>" in shown[0]


def test_three_origins_read_as_a_list(shown):
    page.table(pd.DataFrame(), caption="", origin=["simulated", "projected", "measured"])
    assert "Measured, projected and simulated data." in shown[0]


def test_data_without_an_origin_cannot_be_shown():
    with pytest.raises(ValueError, match="origin"):
        page.begin(pd.DataFrame())


def test_table_formats_numbers_by_column(shown):
    frame = pd.DataFrame({"rate": [0.0123, None], "rows": [3029, 431]})
    page.table(frame, caption="", formats={"rate": ".1%", "rows": "{:,}"})
    assert all(f"<td>{cell}</td>" in shown[0] for cell in ["1.2%", "–", "3,029"])


def data_set(origin):
    frame = pd.DataFrame()
    frame.attrs["origin"] = origin
    return frame


def card(origin="measured", **options):
    page.finding("a", claim="It works.", published="P", ours="O", origin=origin, **options)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"checks": [True, np.True_]}, "Reproduced"),
        ({"checks": {"first": True, "second": False}}, "Partly reproduced"),
        ({"checks": [False, False]}, "Not reproduced"),
        ({"checks": [True], "untestable": "It cannot fail here."}, "Not testable"),
        ({"checks": [True], "origin": [data_set("simulated"), "measured"]}, "Not testable"),
        ({"checks": [True], "origin": ["simulated", data_set("measured")]}, "Reproduced"),
        ({"verdict": "partly reproduced", "rule": "By eye."}, "Partly reproduced"),
    ],
)
def test_verdict_follows_from_the_checks_and_the_data(shown, options, verdict):
    card(**options)
    assert f'<span class="verdict">{verdict}</span>' in shown[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"checks": [0.3]},
        {"checks": ["False"]},
        {"checks": [False], "verdict": "reproduced"},
        {"verdict": "proven"},
        {"checks": [True], "paper": "third"},
    ],
)
def test_a_card_without_a_sound_basis_is_refused(options):
    with pytest.raises(ValueError, match=r"checks|one of"):
        card(**options)


def test_card_says_whose_claim_it_is_and_what_was_checked(shown):
    card(paper="transfer", checks={"Under 3%": False}, figures={"Misses": 0.0512}, formats=".1%")
    for words in ["The transfer paper claims:", "<li>Misses: 5.1%</li>", "<li>Under 3%: no</li>"]:
        assert words in shown[0]
