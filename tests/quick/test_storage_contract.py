"""Holds the simulated storage server to the contract that the lab's scenario `volumes` holds the real backends to."""

from dataclasses import replace

import pytest

from dcsuite.volumes.server import StorageServer
from dcsuite_lab.simulation.storage import SimulatedStorage
from support.storage_contract import *  # noqa: F403 (they are this module's tests)
from support.storage_contract import Backend


class Node:
    def __init__(self, storage, address):
        self.storage, self.address, self.sources = storage, address, {}

    def attach(self, volumes, expects_a_refusal=False):
        self.sources = {volume["name"]: volume["source"] for volume in volumes if not volume["is_leaving"]}
        return all(map(self.storage.open, self.sources.values()))

    def write(self, name, text):
        content = self.storage.open(self.sources[name], to_write=True)
        if content:
            content.files["file"] = text
        return content is not None

    cover = write

    def read(self, name):
        return self.storage.open(self.sources[name]).files.get("file")

    def holds(self, name, text):
        return self.read(name) == text

    def size_gib(self, name):
        return self.storage.open(self.sources[name]).size_gib

    def fill(self, name, mib):
        return mib <= self.size_gib(name) << 10


@pytest.fixture
def backend(monkeypatch):
    storage = SimulatedStorage()
    monkeypatch.setattr(StorageServer, "send", lambda _, request, __: storage.answer(request))
    driver = StorageServer("0" * 16, "store", {"address": "127.0.0.1:1"}, {})
    nodes = [Node(storage, f"10.64.0.{number}") for number in (1, 2)]
    return Backend(replace(driver, facts=driver.status().facts), nodes)
