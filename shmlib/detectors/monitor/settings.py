"""Every constant of Monitor's model. The chapter "A detector for practice" explains the symbols."""

from dataclasses import dataclass
from typing import Any

from shmlib.detectors.clock import DAY, HOUR


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Monitor's constants. Sizes are in percent of a frequency, and durations in seconds.

    One set serves every structure. Change them only to study the method.
    """

    # The regression
    blocks: int = 5
    """The training is cut into so many spans of time, and each is held out in turn."""
    least_gain: float = 0.01
    """A term must cut the held-out error by this share."""
    half_lives: tuple[int, ...] = (6 * HOUR, DAY, 4 * DAY)
    """Of the running means through which a structure remembers the weather."""
    most_knees: int = 2
    """Changes of slope allowed for each covariate."""
    calendar: bool = True
    """Whether the clock and the week are offered as terms."""
    ridge: float = 0.03
    """The pull of each coefficient towards zero, as so many days of readings."""
    outlier: float = 3.0
    """In standard deviations: beyond this a reading loses weight, or is clipped."""

    # The windows
    spike: int = 12 * HOUR
    """Readings are clipped to lie near their median over this long."""
    window: int = 66 * HOUR
    """The present level is the mean over this long."""
    reference_lag: int = 3 * DAY
    """The step test compares it with a reference that ends this long ago..."""
    reference: int = 6 * DAY
    """...and lasts this long."""
    persistence: float = 0.75
    """φ: the share of the reference's departure from health that is expected to remain."""
    settling: int = 10 * DAY
    """After works, the new level is learned for this long."""

    # What a healthy structure does
    correlation: float = 0.5
    """ρ: between any two modes' levels. A higher one is believed as far as training saw a year."""
    highest_correlation: float = 0.9
    largest_rise: float = 0.5
    """In standard deviations: a mode that rises further makes no other look lower."""
    least_drift: float = 0.08
    """No standard deviation of a level is taken to be smaller."""
    typical_drift: float = 0.5
    """That of a typical structure, which counts as one more day of training."""
    short_training: float = 20.0
    """Variances grow by this number of days over the days of training."""
    few_seasons: float = 4.0
    """They also grow by this factor on the cubed share of the year that training missed."""
    unseen_season: float = 5.0
    """In a season unlike any trained on, the level's variance gains this multiple of itself..."""
    seasonal_drift: float = 0.5
    """...and the square of this."""
    season: int = 90 * DAY
    """A time of year this far from any trained on is wholly unseen."""
    scarcity: float = 3.0
    """A mean of few readings is this many times more variable than if they were independent."""
    knee_error: float = 0.08
    """The share of a knee's effect, such as frost's, by which the regression may be wrong."""
    extrapolation_error: float = 0.35
    """The share of the effect beyond the covariates' range by which it may be wrong."""
    rebound: float = 0.3
    """A reference that had risen may fall back: this share of the rise joins the step's error."""

    # The limits, in standard deviations
    watch_limit: float = 2.5
    alarm_limit: float = 4.2
    all_modes: float = 0.9
    """The share of those limits for a drop in all modes: one test, where single modes are many."""
    recovery: float = 2.0
    """An alarm clears when the drop is smaller than that which raised it, by this margin."""


INGREDIENTS: dict[str, dict[str, Any]] = {
    "memory": {"half_lives": ()},
    "bends": {"most_knees": 0},
    "calendar": {"calendar": False},
    "robustness": {"outlier": 1e6},
    "held-out blocks": {"blocks": 1},
    "step test": {"persistence": 0.0},
    "correlations": {"correlation": 0.0, "highest_correlation": 0.0},
    "local noise": {"knee_error": 0.0},
    "extrapolation": {"extrapolation_error": 0.0},
    "wander": dict.fromkeys(
        ["short_training", "few_seasons", "unseen_season", "seasonal_drift"], 0
    ),
}
"""The settings that leave each ingredient out, for ``Monitor(without=...)``."""
