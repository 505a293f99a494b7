"""Indoor positioning from Wi-Fi and Bluetooth signal strength."""
