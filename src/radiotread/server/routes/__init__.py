"""The routes, a module for each subject."""

from radiotread.server.routes import (
    data,
    find3,
    floors,
    geolocate,
    history,
    labels,
    live,
    locating,
    maps,
    page,
    receivers,
    sensor_logger,
    uploads,
    venues,
    zones,
)

# Routes are tried in order, so the busiest come first.
_BUSY = locating, live, data, find3, sensor_logger, geolocate, receivers
ROUTERS = [module.router for module in (*_BUSY, venues, labels, uploads, maps, floors, zones, history, page)]
