# `tonegraph serve`. docs/server.md says how to run it.
FROM python:3.14-slim

RUN --mount=type=bind,target=/source,rw pip install --no-cache-dir /source
RUN useradd --create-home tonegraph && install -d -o tonegraph /logs
USER tonegraph
# Compiles the kernels now, so that a container starts quickly.
RUN tonegraph demo --json > /dev/null

EXPOSE 8765
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz')"]
ENTRYPOINT ["tonegraph", "serve", "--host", "0.0.0.0"]
