"""The user's own turns, from a diarizer, an annotation tool, a transcript or a spreadsheet."""
