"""Room hits on a FIND3 dump: learn from the earlier half of each room's scans, and test on the later half.

uv run benchmarks/rooms.py DUMP.jsons
"""

import sys
from dataclasses import replace

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import radiotread

scans = radiotread.read(sys.argv[1])
early = np.zeros(len(scans), bool)
for name in set(scans.room):
    own = scans.room == name
    early |= own & (scans.time_ms <= np.median(scans.time_ms[own]))
survey, test = scans[early], scans[~early]
dense = scans.readings.dense(len(scans.emitters), -100)

print(f"{len(survey)} scans to learn from, {len(test)} to test on, {len(set(scans.room))} rooms")
for share in (0.0, 0.2, 0.4):
    hits = []
    for seed in range(10):
        rng, room = np.random.default_rng(seed), survey.room.copy()
        for row in np.flatnonzero(rng.random(len(room)) < share):
            room[row] = rng.choice(sorted(set(scans.room) - {room[row]}))
        ours = radiotread.locate(radiotread.fit(replace(survey, room=room)), test).room
        knn = KNeighborsClassifier().fit(dense[early], room).predict(dense[~early])
        hits.append([np.mean(ours == test.room), np.mean(knn == test.room)])
    print(
        "{:.0%} of the names made wrong: radiotread {:.1%}, 5 nearest neighbours {:.1%}".format(
            share, *np.mean(hits, 0)
        )
    )
