"""The one error family that users see."""


class TonegraphError(Exception):
    """Bad input or a runtime failure. The message is one line: the bad value, the cause and the remedy."""


class DeviceError(TonegraphError):
    """The GPU failed, which is no fault of any input or model."""
