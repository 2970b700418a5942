"""The order of the measurements. Peers go first, since loaded hooks would tax them too."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from . import footprint, peers, profile, web
from .scene import SITE, Command, Failure, Scene
from .works import Works

GIT = ("git_status", "git_add", "git_commit", "git_checkout")
TIMED = ("open_8", "open_14", "stat", "fork", "connect", *GIT, "build", "unpack", "unpack_small")
WORKS = (*TIMED, "rules", "sandboxes", "start", "https", "connection", "memory")
STARTS = 10
RUN = ("cgfence", "run", "--quiet", "--")

Figures = dict[str, dict[str, float]]


class Course:
    def __init__(self, scene: Scene, chosen: Sequence[str], profiles: bool) -> None:
        self.scene = scene
        self.profiles = profiles
        self.samples_alone: dict[str, profile.Samples] = {}
        self.chosen = chosen
        self.works = Works(scene)
        self.figures: Figures = {}

    def note(self, work: str, peer: str, figure: float) -> None:
        self.figures.setdefault(work, {})[peer] = figure
        print(f"bench: {work}, {peer}: {figure:,.0f}", file=sys.stderr, flush=True)

    def take(self, work: str, peer: str, measure: Callable[[], float]) -> None:
        self.note(work, peer, measure())
        if not self.profiles or peer not in ("none", "inside"):
            return
        samples = profile.sample(self.scene.home, measure, "sym" if work in TIMED else "dso")
        if peer == "none":
            self.samples_alone[work] = samples
        elif work in TIMED:
            profile.show_added(work, self.samples_alone[work], samples)
        else:
            profile.show(work, samples)

    def time_works(self, peer: str, wrapper: Command, works: Sequence[str] = TIMED) -> None:
        for work in works:
            if work in self.chosen:
                self.take(work, peer, partial(getattr(self.works, work), wrapper))

    def time_start(self, peer: str, wrapper: Command, large: bool = True) -> None:
        trees = [("start_empty", 0), ("start_large", 5)]
        for work, copies in trees if large and not self.profiles else trees[:1]:
            folder = self.scene.workspace / work
            if not folder.exists():
                self.scene.as_user("mkdir", folder)
                for copy in range(copies):
                    self.scene.as_user("cp", "-al", self.works.tree, folder / f"copy{copy}")
            self.take(work, peer, partial(self.scene.time_everyone, STARTS, *wrapper, "true",
                                          folder=folder))

    def measure_alone(self) -> None:
        self.time_works("none", [])
        if {"https", "connection"} & set(self.chosen):
            self.scene.stack.enter_context(web.server(self.scene))
        if "connection" in self.chosen:
            self.note("connection", "none", web.connection(self.scene, []))
        if "https" in self.chosen:
            self.note("https", "none", web.download(self.scene, []))

    def measure_peers(self) -> None:
        scene = self.scene
        self.time_works("Landlock", peers.landlock(scene))
        self.time_works("bubblewrap", peers.bubblewrap(scene))
        if "start" in self.chosen:
            self.time_start("bubblewrap", peers.bubblewrap(scene, network=""))
        if "https" in self.chosen:
            self.note("https", "tinyproxy", web.download_by_proxy(scene))
        with peers.apparmor(scene) as wrapper:
            self.time_works("AppArmor", wrapper)
        with peers.empty_programs() as wrapper:
            self.time_works("empty", wrapper)

    def measure_crowd(self, daemon: int, other_maps: dict[int, int]) -> None:
        with ExitStack() as stack:
            peers.start_idlers(self.scene, stack, 100)
            if "memory" in self.chosen:
                self.note("wake_ups", "inside", footprint.wake_ups(daemon))
                self.note("resident", "100 sandboxes", footprint.resident_bytes(daemon))
                self.note("maps", "100 sandboxes", sum(
                    size for id, size in footprint.map_sizes().items() if id not in other_maps))
            if "sandboxes" in self.chosen:
                peers.attach_empty_cgroups(self.scene, 999)
                self.time_works("1,000 sandboxes", peers.cgfence(self.scene), ["open_8"])

    def measure_cgfence(self) -> None:
        scene = self.scene
        other_maps = footprint.map_sizes()
        with peers.daemon() as daemon:
            self.time_works("outside", [])
            self.time_works("inside", peers.cgfence(scene))
            self.time_works("no wrapper", [*peers.cgfence(scene), "env",
                                           f"PATH={os.environ['PATH']}"], GIT[:3])
            if "start" in self.chosen:
                self.time_start("inside", RUN)
                with peers.ceiling():
                    self.time_start("ceiling", RUN, large=False)
            if "connection" in self.chosen:
                for peer, options in [("inside", ["--host", SITE]),
                                      ("inspected", ["-p", str(web.inspecting_policy(scene))])]:
                    self.take("connection", peer, partial(web.connection, scene,
                                                          peers.cgfence(scene, *options)))
            if "https" in self.chosen:
                self.take("https", "inside", partial(web.download, scene,
                                                     peers.cgfence(scene, "--host", SITE)))
            if "memory" in self.chosen:
                self.note("resident", "inside", footprint.resident_bytes(daemon))
            if "rules" in self.chosen:
                policy = peers.write_large_policy(scene.home / "large.yaml", 9990)
                self.time_works("10,000 rules", peers.cgfence(scene, "-p", policy), ["open_8"])
            if {"memory", "sandboxes"} & set(self.chosen):
                self.measure_crowd(daemon, other_maps)

    def run_under_systemd(self) -> Figures:
        with peers.daemon():
            if ".scope/" not in self.scene.as_user(*RUN, "cat", "/proc/self/cgroup"):
                raise Failure("systemd gave the sandbox no scope")
            self.time_start("systemd", RUN, large=False)
        return self.figures

    def run(self) -> Figures:
        self.measure_alone()
        if not self.profiles:
            self.measure_peers()
        self.measure_cgfence()
        return self.figures
