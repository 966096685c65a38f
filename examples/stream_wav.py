"""Send a 16-bit WAV file to `tonegraph serve`, as a voice agent would send a call, and print each verdict.

Usage: python examples/stream_wav.py FILE.wav [http://127.0.0.1:8765]

Set TONEGRAPH_TOKEN for a server on another machine.
"""

import asyncio
import os
import sys
import wave

import aiohttp


async def send(socket: aiohttp.ClientWebSocketResponse, audio: wave.Wave_read) -> None:
    while frames := audio.readframes(audio.getframerate() // 50):
        await socket.send_bytes(frames)
    await socket.send_json({"type": "end"})


async def main(path: str, server: str = "http://127.0.0.1:8765") -> None:
    headers = {"Authorization": f"Bearer {os.environ.get('TONEGRAPH_TOKEN', '')}"}
    with wave.open(path) as audio:
        if audio.getsampwidth() != 2:
            sys.exit(f"{path} is not 16-bit: POST it to /v1/analyse instead")
        query = {"sample_rate": audio.getframerate(), "channels": audio.getnchannels()}
        async with (
            aiohttp.ClientSession(headers=headers) as http,
            http.ws_connect(f"{server}/v1/stream", params=query) as socket,
        ):
            sending = asyncio.create_task(send(socket, audio))
            while (message := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
                event = message.json()
                if event["type"] == "utterance":
                    print(event["start"], event["speaker"], event["emotion"])
                elif event["type"] == "alert":
                    print(event["end"], event["speaker"], "alert", event["rule"], event["state"])
            sending.cancel()
    if socket.close_code != 1000:
        sys.exit(f"closed with {socket.close_code}: {message.extra}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:])) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
