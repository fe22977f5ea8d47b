"""The forms that the four usual detectors take for several variables."""
