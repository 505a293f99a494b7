"""The routes, a module for each subject."""

from radiotread.server.routes import (
    data,
    find3,
    floors,
    geolocate,
    labels,
    live,
    locating,
    maps,
    page,
    sensor_logger,
    uploads,
    venues,
)

# Routes are tried in order, so the busiest come first.
_MODULES = locating, live, data, find3, sensor_logger, geolocate, venues, labels, uploads, maps, floors, page
ROUTERS = [module.router for module in _MODULES]
