"""What is told of a version without opening its map."""

from dataclasses import asdict
from typing import Any

from radiotread.evaluation import describe
from radiotread.mapping.updating import Report
from radiotread.radio_map import ROOMS_ONLY, RadioMap
from radiotread.reports.update_tables import report_json


def summary(radio_map: RadioMap, report: Report | None = None) -> dict[str, Any]:
    description, rooms_only, report = describe(radio_map), radio_map.method == ROOMS_ONLY, report or Report()
    return {
        "method": description.method,
        "samples": description.samples,
        "doubted": description.doubted,
        "rooms": description.rooms,
        "georeferenced": description.georeferenced,
        "emitters": sum(radio.emitters for radio in description.radios),
        "typical_error_m": None if rooms_only else round(radio_map.layers[0].calibration.typical_error_m, 2),
        "doubtful_devices": [asdict(group) for group in description.devices if group.doubtful],
        "doubtful_walks": [asdict(group) for group in description.walks if group.doubtful],
        "emitter_changes": report_json(report)["emitters"],
        "left_out": description.left_out,
        "notes": [*description.notes, *report.notes],
        "validation": None,
    }
