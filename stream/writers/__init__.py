"""Events as JSON Lines, CSV, TextGrid, WebVTT and RTTM. Start from `open.open_writer`."""
