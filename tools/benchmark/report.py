"""The figures as Markdown: each target with its result, then what was measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .course import TIMED, Figures

MIB = 1 << 20
PEERS = ("empty", "outside", "inside", "Landlock", "AppArmor", "bubblewrap")
TITLES = {"open_8": "open + close, 8 names", "open_14": "open + close, 14 names",
          "stat": "stat, 8 names", "fork": "fork + wait", "connect": "connect + close",
          "git_status": "`git status`", "git_add": "`git add`", "git_commit": "`git commit`",
          "git_checkout": "checking out", "build": "C build", "unpack": "unpacking headers",
          "unpack_small": "unpacking small files"}


@dataclass(frozen=True)
class Target:
    title: str
    figure: Callable[[Figures], float]
    form: str
    limit: float | None
    is_floor: bool = False

    def bound(self) -> str:
        if self.limit is None:
            return "none"
        return f"{'≥' if self.is_floor else '≤'} {self.form.format(self.limit)}"

    def result(self, figures: Figures) -> str:
        try:
            figure = self.figure(figures)
        except KeyError:
            return "not measured"
        limit = self.limit
        is_met = limit is None or (figure >= limit if self.is_floor else figure <= limit)
        return self.form.format(figure) + ("" if is_met else ", **missed**")


def added(figures: Figures, work: str, peer: str) -> float:
    return figures[work][peer] - figures[work]["none"]


def added_beside(work: str, peer: str, other: str) -> Callable[[Figures], float]:
    return lambda figures: added(figures, work, peer) / added(figures, work, other)


def ratio(work: str, peer: str, other: str) -> Callable[[Figures], float]:
    return lambda figures: figures[work][peer] / figures[work][other]


def overhead(work: str, peer: str) -> Callable[[Figures], float]:
    return lambda figures: added(figures, work, peer) / figures[work]["none"]


def plain(work: str, peer: str, unit: float) -> Callable[[Figures], float]:
    return lambda figures: figures[work][peer] / unit


TIMES, PERCENT, SIZE = "{:.2f}×", "{:.1%}", "{:.1f} MiB"
TARGETS = (
    *(target for depth in (8, 14) for target in (
        Target(f"added to open + close, {depth} names",
               partial(added, work=f"open_{depth}", peer="inside"), "{:,.0f}", 750),
        Target("the same, of Landlock's", added_beside(f"open_{depth}", "inside", "Landlock"),
               TIMES, 0.6))),
    *(Target(f"added with {crowd}, of `base` alone", added_beside("open_8", crowd, "inside"),
             TIMES, 1.1) for crowd in ("10,000 rules", "1,000 sandboxes")),
    *(Target(f"added to {title} outside, of empty programs'",
             added_beside(work, "outside", "empty"), TIMES, 2)
      for title, work in (("open", "open_8"), ("stat", "stat"), ("fork", "fork"))),
    Target("connect to a listed address", overhead("connect", "inside"), PERCENT, 0.05),
    Target("`git status` inside", overhead("git_status", "inside"), PERCENT, 0.07),
    Target("`git status` outside", overhead("git_status", "outside"), PERCENT, 0.025),
    *(Target(f"`git {name}` inside, of the same without the wrapper",
             ratio(f"git_{name}", "inside", "no wrapper"), "{:.3f}×", 1.03)
      for name in ("status", "add", "commit")),
    Target("checking out 20,000 files", overhead("git_checkout", "inside"), PERCENT, 0.25),
    Target("C build", overhead("build", "inside"), PERCENT, 0.01),
    Target("unpacking a `.tar.gz` of headers", overhead("unpack", "inside"), PERCENT, 0.05),
    Target("the same, 20,000 small files, not compressed", overhead("unpack_small", "inside"),
           PERCENT, 0.06),
    Target("the same, of Landlock's", added_beside("unpack_small", "inside", "Landlock"), TIMES, 1),
    Target("`run -- true` in an empty tree, of bubblewrap's",
           ratio("start_empty", "inside", "bubblewrap"), TIMES, 2),
    Target("the same in 100,000 files", ratio("start_large", "inside", "bubblewrap"), TIMES, 2),
    *(Target(f"the same in an empty tree, under {title}", ratio("start_empty", peer, "bubblewrap"),
             TIMES, None) for title, peer in (("a ceiling", "ceiling"), ("systemd", "systemd"))),
    Target("compiling 10,000 rules, natively", plain("compile", "10000", 1e9), "{:.2f} s", 1),
    Target("the same, of 1,000 rules", ratio("compile", "10000", "1000"), "{:.1f}×", 15),
    Target("speed of bulk HTTPS, of direct", ratio("https", "none", "inside"), TIMES, 0.8,
           is_floor=True),
    Target("the same, of tinyproxy's", ratio("https", "tinyproxy", "inside"), TIMES, 1,
           is_floor=True),
    Target("a new HTTPS connection with a small request, of direct",
           ratio("connection", "inside", "none"), TIMES, 1.3),
    Target("the same, inspected", ratio("connection", "inspected", "none"), TIMES, None),
    Target("daemon processes, resident, no sandbox", plain("resident", "inside", MIB), SIZE, 20),
    Target("the same, 100 sandboxes", plain("resident", "100 sandboxes", MIB), SIZE, None),
    Target("maps, 100 sandboxes", plain("maps", "100 sandboxes", MIB), SIZE, 16),
    Target("wake-ups in a minute at rest", plain("wake_ups", "inside", 1), "{:.0f}", 0),
)


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(head)} |"
    yield "|---" * len(head) + "|"
    for row in rows:
        yield f"| {' | '.join(row)} |"
    yield ""


def short(figure: float) -> str:
    return f"{figure / 1e6:,.1f} M" if abs(figure) >= 1e6 else f"{round(figure):,}"


def cost_row(kernel: str, figures: Figures, work: str) -> list[str]:
    form = (lambda extra: f"{extra / figures[work]['none']:.1%}") if figures[work]["none"] > 1e6 \
        else short
    return [TITLES[work], kernel, short(figures[work]["none"]),
            *(form(added(figures, work, peer)) if peer in figures[work] else "" for peer in PEERS)]


def render(runs: dict[str, Figures], unit: str) -> Iterator[str]:
    """`runs` is by kernel."""
    yield from table(["Work", "Target", *runs], [
        [target.title, target.bound(), *(target.result(run) for run in runs.values())]
        for target in TARGETS])
    yield f"In {unit}: the cost with no sandbox, and what each adds to it.\n"
    yield from table(["Work", "Kernel", "Alone", "Empty programs", "cgfence, outside",
                      "cgfence, inside", *PEERS[3:]],
                     [cost_row(kernel, figures, work) for work in TIMED
                      for kernel, figures in runs.items() if work in figures])
    whole = (("`run -- true`", "start_empty", "inside"),
             ("`bwrap true`", "start_empty", "bubblewrap"),
             ("HTTPS, direct", "https", "none"), ("HTTPS, gateway", "https", "inside"),
             ("HTTPS, tinyproxy", "https", "tinyproxy"),
             ("a new HTTPS connection, direct", "connection", "none"))
    yield from table(["Whole cost", *runs], [
        [title, *(short(figures[work][peer]) for figures in runs.values())]
        for title, work, peer in whole
        if all(peer in figures.get(work, ()) for figures in runs.values())])
