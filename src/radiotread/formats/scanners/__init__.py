"""What Wi-Fi tools print or log, and the messages of fixed receivers."""
