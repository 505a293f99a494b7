"""Seeded buildings, surveys and walks whose truth is known."""

from radiotread.simulation.building import BLE, WIFI, Building, Radio
from radiotread.simulation.labels import jittered, marked, shifted, swapped
from radiotread.simulation.layout import Layout
from radiotread.simulation.surveys import campus, scans_at, survey, walked_survey
from radiotread.simulation.walks import Phone, walk

__all__ = [
    "BLE",
    "WIFI",
    "Building",
    "Layout",
    "Phone",
    "Radio",
    "campus",
    "jittered",
    "marked",
    "scans_at",
    "shifted",
    "survey",
    "swapped",
    "walk",
    "walked_survey",
]
