"""The routes, a module for each subject."""

from radiotread.server.routes import data, find3, floors, geolocate, live, locating, maps, page, sensor_logger, venues

# Routes are tried in order, so the busiest come first.
ROUTERS = [
    module.router for module in (locating, live, data, find3, sensor_logger, geolocate, venues, maps, floors, page)
]
