"""How much one server takes. docs/http.md or docs/live.md states each of these."""

BODY_BYTES = 8_000_000
FILE_BYTES = 100_000_000  # of an uploaded recording or map
UNPACKED_BYTES = 250_000_000
CELLS = 25_000_000  # of an uploaded table
SCANS = 10_000  # in one request
READINGS = 5_000  # in one scan
REQUESTS_PER_S, BURST = 50, 200  # for each contributor token
LIVE_DEVICES = 200  # in one venue
HEARD = 1000  # receivers, and tags that are not adopted, that a venue keeps in memory
CORNERS = 1000  # of a zone
SILENT_S = 120.0  # after which a live device goes away
UPDATE_SCANS = 100_000  # an update reads the newest, if more are waiting
