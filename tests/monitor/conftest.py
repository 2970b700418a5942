"""Fixtures for the log, the sinks and the metrics, without the kernel."""

import itertools
from contextlib import ExitStack

import pytest
from machine import Machine


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make(cleanup, tmp_path):
    """make(Kind, ...) starts a Machine or a collector, in a new folder."""
    serial = itertools.count()
    return lambda kind, *arguments, **options: kind(cleanup, tmp_path / str(next(serial)),
                                                    *arguments, **options)


@pytest.fixture
def machine(make):
    """machine(*sinks, **settings). The sinks are named s0, s1, ..."""
    return lambda *sinks, **settings: make(Machine, *sinks, **settings)
