"""Opening files of map format 1."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from radiotread.core.emitters import normalised
from radiotread.core.stored import check

_REBUILT = ("Fields", "Rooms")  # the models that format 2 replaced
_UNEXPLAINED = 0.02  # format 1 multiplied every radius of the other models by a power of this


def opened(content: Any, decoded: Callable[[Any], Any]) -> Any:
    if content[0] != "RadioMap":
        return decoded(content)
    parts = content[1]
    layers = [layer for _, layer in parts["layers"][1]]
    _respell(parts, layers)
    if layers[0]["model"][0] not in _REBUILT:
        parts["method"] += ":printed" * (layers[0]["model"][0] == "Subareas")
        for layer in layers:
            calibration = layer["calibration"][1]
            calibration["scale"] *= _UNEXPLAINED ** calibration.pop("doubt")
            del calibration["least_match"], calibration["best_match"]
        return decoded(content)
    kept = [
        {"bluetooth": layer["bluetooth"], "emitters": decoded(layer["emitters"])}
        | {"least_known_share": layer["calibration"][1]["least_known_share"]}
        for layer in layers
    ]
    others = {name: decoded(part) for name, part in parts.items() if name != "layers"}
    radio_map = resolve_name("radiotread.mapping.migration:rebuilt")(others, kept)  # fitting is slow to import
    check(radio_map)
    return radio_map


def _respell(parts: dict[str, Any], layers: list[dict[str, Any]]) -> None:
    """Format 1 left some spellings of a MAC address as they were. Of two that are now one, the first takes the name."""
    names = parts["samples"][1]["scans"][1]["emitters"][1]
    taken = set(names)
    respelt = {old: new for new, old in {normalised(old): old for old in reversed(names)}.items() if new not in taken}
    for listed in (names, *(layer["emitters"][1] for layer in layers)):
        listed[:] = [respelt.get(name, name) for name in listed]
    for _, floor in parts["venue"][1]["floors"][1]:
        floor["anchors"][1] = {normalised(name): xy for name, xy in floor["anchors"][1].items()}
