"""The speaker network's sizes, which are needed without torch too."""

HIDDEN, LAYERS, EMBEDDING_WIDTH = 256, 3, 192
STATE_SIZE = 2 * LAYERS * HIDDEN
