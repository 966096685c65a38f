"""A private PulseAudio server whose null sink is the only microphone that PortAudio sees.

It uses one Unix socket in a temporary folder: no TCP, no D-Bus and no real sound card. On Debian it needs
libportaudio2, pulseaudio, pulseaudio-utils and libasound2-plugins.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AVAILABLE = sys.platform == "linux" and all(map(shutil.which, ("pulseaudio", "pactl", "paplay")))
MISSING = "the virtual microphone needs Linux with pulseaudio, pulseaudio-utils and libasound2-plugins"


def free_endpoint():
    """A loopback endpoint that nothing is bound to, for a monitor to publish on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


class VirtualMic:
    """A context manager. Processes started with `environment` record what `play` plays, or exact zeros."""

    def __enter__(self):
        # Not pytest's folder, whose path can be too long for a Unix socket.
        self._folder = folder = Path(tempfile.mkdtemp(prefix="mic-"))
        self._children = []
        self.environment = os.environ | {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_COOKIE": f"{folder}/cookie",
            "PULSE_CLIENTCONFIG": f"{folder}/client.conf",
            "PULSE_RUNTIME_PATH": f"{folder}/run",
            "PULSE_STATE_PATH": f"{folder}/state",
            "ALSA_CONFIG_PATH": f"{folder}/alsa.conf",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "JACK_NO_START_SERVER": "1",
            "JACK_DEFAULT_SERVER": folder.name,
        }
        (folder / "client.conf").write_text("autospawn = no\nenable-shm = no\n")
        (folder / "alsa.conf").write_text("pcm.default { type pulse }\nctl.default { type pulse }\n")
        # Without norewinds the idle sink works in blocks of 2 s, and capture starts late.
        (folder / "server.pa").write_text(
            f"load-module module-native-protocol-unix socket={folder}/socket auth-cookie={folder}/cookie\n"
            "load-module module-null-sink sink_name=mic format=float32le rate=48000 channels=1 norewinds=1\n"
            "set-default-sink mic\nset-default-source mic.monitor\n"
        )
        try:
            self.start_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for child in self._children:
            child.kill()
            child.wait()
        shutil.rmtree(self._folder)

    def start_server(self):
        """Start the sound server, again after `server.kill()`, and wait until it answers."""
        flags = "--daemonize=no --use-pid-file=no --exit-idle-time=-1 --realtime=no --high-priority=no"
        home = {"HOME": str(self._folder), "XDG_CONFIG_HOME": str(self._folder)}
        self.server = self.spawn(
            ["pulseaudio", "-n", "-F", self._folder / "server.pa", "--disable-shm=yes", *flags.split()],
            env=self.environment | home,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 60
        while b"mic.monitor" not in self.control("list", "short", "sources"):
            if self.server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("PulseAudio did not start")
            time.sleep(0.05)

    def spawn(self, command, **options):
        """Start a process that hears this microphone, and is killed on exit."""
        options = {"env": self.environment, "stdin": subprocess.DEVNULL} | options
        self._children.append(subprocess.Popen(list(map(str, command)), **options))
        return self._children[-1]

    def add_source(self, name):
        """Plug in another microphone, which ALSA also lists as `name`. Returns what unplugs it."""
        options = f"sink_name={name} format=float32le rate=48000 channels=1 norewinds=1"
        module = self.control(
            "load-module", "module-null-sink", *options.split(), f"sink_properties=device.description={name}"
        )
        with (self._folder / "alsa.conf").open("a") as configuration:
            configuration.write(f'pcm.!{name} {{ type pulse device "{name}.monitor" }}\n')
        return lambda: self.control("unload-module", module.strip())

    def play(self, wav, device="mic"):
        """Start speaking a WAV file into the microphone."""
        return self.spawn(
            ["paplay", f"--device={device}", "--latency-msec=300", wav], stderr=subprocess.DEVNULL
        )

    def mute(self, muted):
        self.control("set-source-mute", "mic.monitor", str(int(muted)))

    def control(self, *arguments):
        return subprocess.run(["pactl", *arguments], env=self.environment, capture_output=True).stdout
