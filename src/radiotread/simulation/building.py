"""A simulated building and the signals in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from radiotread.core.arrays import Floats, Ints, Texts, codes, lengths, members
from radiotread.core.readings import Readings
from radiotread.core.venue import Floor, Venue
from radiotread.simulation.chance import Fields, stream
from radiotread.simulation.layout import Layout

FLOOR_HEIGHT_M = 3.5
_ABOVE_PHONE_M = 1.0
_TILE_M = 16.0
_PROBES = 32
_BATCH = 4096


@dataclass(frozen=True)
class Radio:
    """dBm = power - 10·exponent·log10(metres) - walls - floors + shadowing + fading + the device's gain."""

    bluetooth: bool = False
    power_dbm: float = -38.0  # at 1 m
    power_spread_db: float = 3.0  # between emitters
    exponent: float = 2.8
    wall_db: float = 4.0
    floor_db: float = 15.0
    shadowing_db: float = 4.0  # fixed for an emitter and a place
    shadowing_m: float = 4.0  # its correlation length
    fading_db: float = 3.0  # new in every reading
    sensitivity_dbm: float = -92.0
    missed: float = 0.1  # the share of audible readings that a scan lacks


WIFI = Radio()
BLE = Radio(bluetooth=True, power_dbm=-59.0, exponent=2.0, fading_db=5.0, sensitivity_dbm=-100.0, missed=0.2)


@dataclass(frozen=True, eq=False)
class Building:
    """Floors from 0 upward, with emitters in them. A place is a row of x, y and floor, fractional on the stairs."""

    layout: Layout
    floors: int
    radio: Radio
    emitters: Texts
    places: Floats
    power_dbm: Floats
    shadowing: Fields
    magnetism: Fields  # what the structure adds to the Earth's field: east, north and up

    @classmethod
    def random(
        cls,
        layout: Layout | None = None,
        *,
        floors: int = 1,
        emitters_per_floor: int = 24,
        radio: Radio = WIFI,
        seed: int = 0,
    ) -> Self:
        """Buildings of different seeds share no emitter."""
        layout, rng, count = layout or Layout(), stream(seed, "building"), floors * emitters_per_floor
        places = np.column_stack([layout.points(count, rng), np.arange(floors).repeat(emitters_per_floor)])
        power_dbm = rng.normal(radio.power_dbm, radio.power_spread_db, count)
        fields = Fields.random(count, radio.shadowing_m, rng), Fields.random(3, 2.0, rng)
        return cls(layout, floors, radio, _addresses(count, rng), places, power_dbm, *fields)

    @cached_property
    def venue(self) -> Venue:
        """Rooms, walkable area, and every emitter as an anchor."""

        def floor(level: int) -> Floor:
            here = self.places[:, 2] == level
            rooms = {room_name(name, level): room for name, room in self.layout.rooms.items()}
            anchors = dict(zip(self.emitters[here], self.places[here, :2], strict=True))
            return Floor(level, walkable=self.layout.walkable, rooms=rooms, anchors=anchors)

        return Venue(tuple(map(floor, range(self.floors))))

    def changed(
        self, *, removed: float = 0, moved: float = 0, repowered: float = 0, replaced: float = 0, seed: int = 0
    ) -> Self:
        """The building after separate shares of its emitters were taken away, moved within their floor, turned up or
        down by 6 to 12 dB, or replaced by one of a new name elsewhere on the floor."""
        if removed + moved + repowered + replaced > 1 + 1e-9:
            raise ValueError("the shares of changed emitters add up to more than 1")
        rng, count = stream(seed, "change"), len(self.emitters)
        ends = np.round(np.cumsum([removed, moved, repowered, replaced]) * count).astype(int)
        gone, carried, turned, new, _ = np.split(rng.permutation(count), ends)
        emitters, places, power_dbm = self.emitters.copy(), self.places.copy(), self.power_dbm.copy()
        amplitudes, elsewhere = self.shadowing.amplitudes.copy(), np.concatenate([carried, new])
        places[elsewhere, :2] = self.layout.points(len(elsewhere), rng)
        amplitudes[elsewhere] = rng.permuted(amplitudes[elsewhere], axis=1)
        power_dbm[turned] += rng.choice([-1, 1], len(turned)) * rng.uniform(6, 12, len(turned))
        # Drawn from the old names too, so that the same seed in a later round gives other names.
        emitters[new] = _addresses(len(new), stream(seed, "".join(self.emitters[new])))
        kept = np.delete(np.arange(count), gone)
        shadowing = Fields(self.shadowing.waves, amplitudes[kept])
        return replace(
            self, emitters=emitters[kept], places=places[kept], power_dbm=power_dbm[kept], shadowing=shadowing
        )

    def expected_dbm(self, places: Floats, emitters: Ints | slice = slice(None)) -> Floats:
        """A (places, emitters) matrix of signal strength, without fading or gain."""
        shadowing = self.radio.shadowing_db * self.shadowing[emitters].at(places)
        return self._unshadowed_dbm(places[:, None], emitters) + shadowing

    def hear(self, places: Floats, gain_db: Floats, rng: np.random.Generator) -> Readings:
        """A scan at each place, in whole dBm. Places go tile by tile, each with the emitters that may reach it."""
        radio, parts, order = self.radio, [Readings.silent()], [np.empty(0, int)]
        faintest = radio.sensitivity_dbm - 3 * np.hypot(radio.shadowing_db, radio.fading_db) - gain_db.max(initial=0)
        for tile in members(codes(*(places // (_TILE_M, _TILE_M, 1)).T)):
            nearest = self.places.clip(places[tile].min(0), places[tile].max(0))
            # The nearest point is not always the loudest: others may lie behind fewer walls.
            probed = self._unshadowed_dbm(places[tile[:: 1 + len(tile) // _PROBES], None]).max(0)
            near = np.flatnonzero(np.maximum(self._unshadowed_dbm(nearest), probed) > faintest)
            for rows in np.split(tile, range(_BATCH, len(tile), _BATCH)):
                dbm = self.expected_dbm(places[rows], near) + gain_db[rows, None].astype(np.float32)
                dbm = np.minimum(np.round(dbm + radio.fading_db * rng.standard_normal(dbm.shape, np.float32)), -1)
                heard = (dbm >= radio.sensitivity_dbm) & (rng.random(dbm.shape, np.float32) >= radio.missed)
                parts.append(Readings.from_dense(np.where(heard, dbm, np.nan)).renumbered(near))
                order.append(rows)
        return Readings.join(parts)[np.argsort(np.concatenate(order))]

    def _unshadowed_dbm(self, places: Floats, emitters: Ints | slice = slice(None)) -> Floats:
        radio, places, sources = self.radio, places.astype(np.float32), self.places[emitters].astype(np.float32)
        floors = sources[:, 2] - places[..., 2]
        metres = np.hypot(lengths(sources[:, :2] - places[..., :2]), floors * FLOOR_HEIGHT_M + _ABOVE_PHONE_M)
        loss = 10 * radio.exponent * np.log10(np.maximum(metres, 1)) + radio.floor_db * np.abs(floors)
        walls = self.layout.walls_between(places, sources)
        dbm: Floats = self.power_dbm[emitters].astype(np.float32) - loss - radio.wall_db * walls
        return dbm


def room_name(room: str, level: int) -> str:
    return f"{room} on {level}"


def _addresses(count: int, rng: np.random.Generator) -> Texts:
    # A first byte of 00 marks a maker's fixed address; phones' hotspots use locally administered ones.
    return np.array([(b"\0" + rng.bytes(5)).hex(":") for _ in range(count)], object)
