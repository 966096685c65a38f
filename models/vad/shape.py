"""The gate's dimensions, which both back ends need and only one gets from torch."""

WIDTH = 128
