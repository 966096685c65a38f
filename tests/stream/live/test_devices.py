import sys
from types import SimpleNamespace

import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.live.devices import InputDevice, choose_device, find_again, parse_mics
from tonegraph.stream.live.portaudio import PortAudio


@pytest.fixture
def windows(monkeypatch):
    """Each device once for each host API. MME cuts names to 31 characters."""
    names = [
        "Microphone Array (Realtek(R) Audio)",
        "Microphone (USB Audio Device Pro)",
        "Stereo Mix (Realtek)",
    ]
    listed = [
        {
            "name": name[: 99 if api else 31],
            "hostapi": api,
            "max_input_channels": 2,
            "default_samplerate": 48e3,
        }
        for api in range(3)
        for name in names
    ]
    library = SimpleNamespace(
        query_devices=lambda: listed,
        query_hostapis=lambda: [{"name": name} for name in ("MME", "Windows DirectSound", "Windows WASAPI")],
        default=SimpleNamespace(device=(0, -1)),
    )
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    return PortAudio().devices


@pytest.mark.parametrize(
    ("wanted", "number"),
    [
        (None, 0),
        ("4", 4),
        (4, 4),
        ("USB", 1),
        ("wasapi usb", 7),
        ("usb pro", 4),
        ("monitor", 2),
        ("realtek", 0),
    ],
)
def test_digits_are_a_number_and_words_name_the_default_host_apis_entry(windows, wanted, number):
    assert choose_device(windows, wanted).number == number


def test_an_ambiguous_or_unknown_microphone_lists_the_candidates(windows):
    with pytest.raises(TonegraphError, match=r"several.*: 0 = 'Microphone Array[^;]*; 1 = [^;]*MME'$"):
        choose_device(windows, "microphone")
    with pytest.raises(TonegraphError, match=r"no microphone matches '12'.*0 = 'Microphone Array"):
        choose_device(windows, "12")
    with pytest.raises(TonegraphError, match="found no microphone"):
        choose_device([], None)


@pytest.mark.parametrize(("wanted", "number"), [("usb", 1), ("monitor", 3), ("monitor usb", 2), ("hw:1", 0)])
def test_a_headset_is_not_its_monitor(wanted, number):
    devices = [
        InputDevice(0, "USB Headset: Audio (hw:1,0)", "ALSA", 1, 48_000),
        InputDevice(1, "USB Headset", "PulseAudio", 1, 48_000, rank=-2, source="usb"),
        InputDevice(2, "Monitor of USB Headset", "PulseAudio", 2, 48_000, rank=-1, source="usb.monitor"),
        InputDevice(3, "Monitor of Speakers", "PulseAudio", 2, 48_000, rank=-2, source="speakers.monitor"),
    ]
    assert choose_device(devices, wanted).number == number


def test_a_lost_device_is_found_in_another_socket_but_is_never_taken_for_its_twin():
    first, second = (InputDevice(n, f"USB Mic: Audio (hw:{n},0)", "ALSA", 1, 48_000) for n in (1, 2))
    assert find_again([second], choose_device([first], "usb")) == second
    lost = choose_device([first, second], 1)
    assert find_again([second, first], lost) == first
    with pytest.raises(TonegraphError, match="gone"):
        find_again([second], lost)


def test_an_equals_sign_gives_a_name_unless_it_is_alsas():
    mics = ["me = usb", "sysdefault:CARD=USB", "them=hw:CARD=2", 3, "I="]
    expected = [("me", "usb"), (None, "sysdefault:CARD=USB"), ("them", "hw:CARD=2"), (None, 3), ("I", None)]
    assert parse_mics(mics) == expected
    assert parse_mics(None) == parse_mics([]) == [(None, None)]
