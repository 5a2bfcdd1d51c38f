"""The Screening tab."""

from chronofit_app.screening.tab import ScreeningTab

__all__ = ["ScreeningTab"]
