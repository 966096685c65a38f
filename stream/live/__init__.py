"""Microphone capture: the ring buffer and every thread around the pipeline."""
