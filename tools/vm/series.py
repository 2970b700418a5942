"""The kernel series that Debian's package lists offer, and the names that they go by here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from . import apt, cache

ARCHIVES = (apt.Archive(12), apt.Archive(13, backports=True), apt.Archive(13, "arm64"))
IMAGE_PACKAGE = r"linux-image-(\d+\.\d+(?:\.\d+)?(?:-\d+|\+deb[\d.]+)-{architecture})"


@dataclass(frozen=True)
class Series:
    name: str
    archive: apt.Archive
    release: str
    packages: list[str]
    has_modules: bool


def numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text.removesuffix("64"))]


def describe(name: str, archive: apt.Archive, release: str, offered: set[str]) -> Series:
    # From 6.19 the image package is empty, and depends on its parts.
    binary, modules = f"linux-binary-{release}", f"linux-modules-{release}"
    if binary not in offered:
        return Series(name, archive, release, [f"linux-image-{release}"], True)
    if modules not in offered:
        return Series(name, archive, release, [binary], False)
    return Series(name, archive, release, [binary, modules, f"linux-base-{release}"], True)


def offered_by(archive: apt.Archive, taken: set[str]) -> Iterator[Series]:
    """The latest kernel of each series, or the latest that has modules."""
    offered = archive.names()
    pattern = re.compile(IMAGE_PACKAGE.format(architecture=archive.architecture))
    releases: dict[str, list[str]] = {}
    for release in sorted((found[1] for found in map(pattern.fullmatch, offered) if found),
                          key=numbers):
        major, minor = numbers(release)[:2]
        releases.setdefault(f"{major}.{minor}", []).append(release)
    for name, candidates in releases.items():
        if archive.architecture != "amd64":
            name += f"-{archive.architecture}"
        elif name in taken:
            name += f"-deb{archive.debian}"
        yield max((describe(name, archive, release, offered) for release in candidates),
                  key=lambda series: (series.has_modules, numbers(series.release)))


def every() -> Iterator[Series]:
    """Oldest first, arm64 last. An archive's lists are fetched only when it is reached."""
    taken: set[str] = set()
    for archive in ARCHIVES:
        for series in offered_by(archive, taken):
            taken.add(series.name)
            yield series


def find(name: str) -> Series:
    if name == "oldest":
        return next(every())
    if name == "newest":
        return [series for series in every()
                if series.has_modules and series.archive.architecture == "amd64"][-1]
    for series in every():
        if series.name == name:
            return series
    known = ", ".join(series.name for series in every())
    raise cache.Unavailable(f"no kernel '{name}': choose oldest, newest or one of {known}")
