# The image of a netemu agent. It is built from a folder that holds pyproject.toml and netemu/:
# a clone, or the folder that `netemu bundle` writes, where the versions are the launcher's own.
ARG BASE=python:3.11-slim
FROM ${BASE}

ENV PYTHONPATH=/opt/netemu PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1

COPY pyproject.toml /opt/netemu/
RUN python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        < /opt/netemu/pyproject.toml \
    | python -m pip install --no-cache-dir --no-compile --root-user-action ignore --requirement /dev/stdin \
    && python -c 'import networkx, numpy.random, pydantic.main, scipy.optimize, typer, uvloop, zmq'

# Importing compiles only the modules that are used, which keeps the image small and starts quick.
COPY netemu /opt/netemu/netemu
RUN chmod -R a+rX /opt/netemu && python -c 'import netemu.api, netemu.cli.app, netemu.engines.node'

USER 65532:65532
ENTRYPOINT ["python", "-m", "netemu"]
