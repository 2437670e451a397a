"""Starts a private Ray, or joins a cluster."""

import logging
import os
from unittest import mock

import saliens

# Ray's object store carries only file names; this is about the least that it accepts.
OBJECT_STORE_BYTES = 100 << 20


def connect(address: str | None, cpus: int | None) -> None:
    """Without an address, starts a Ray that listens on loopback and contacts no other host."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Read on import, on every system. Otherwise Ray binds to the address that routes to 8.8.8.8.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray
    from ray._private.node import Node

    if address is not None:
        ray.init(address, logging_level=logging.ERROR)
        return
    # Even with the dashboard and usage reports off, Ray's API server asks the metadata services of
    # three clouds where it runs. No option turns that off, and nothing here needs the server.
    with mock.patch.object(Node, "start_api_server"):
        ray.init(
            "local",
            num_cpus=cpus,
            num_gpus=len(saliens.gpus()),
            resources={"TPU": 0},  # A detected TPU is looked up in Google's metadata service.
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
        )
