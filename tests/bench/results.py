"""A row's figures, its targets and its verdict."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from contestants import Session


@dataclass(frozen=True)
class Check:
    value: float
    unit: str  # What follows the number, as in "x grpc".
    target: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.value <= self.target if self.at_most else self.value >= self.target

    def __str__(self) -> str:
        return f"{self.value:.2f}{self.unit} ({'<=' if self.at_most else '>='} {self.target:g})"


@dataclass(frozen=True)
class Result:
    unit: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)  # Any one of them is enough.
    latency_us: dict[str, float] = field(default_factory=dict)  # Roost's.
    failure: str = ""

    @property
    def verdict(self) -> str:
        return "FAILED" if self.failure else "met" if any(check.met for check in self.checks) else "MISSED"

    def to_json(self) -> dict[str, object]:
        checks = [asdict(check) | {"unit": check.unit.strip(), "met": check.met} for check in self.checks]
        return asdict(self) | {"checks": checks, "verdict": self.verdict.lower()}

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {brief(figure)}" for name, figure in self.figures.items())
        latency = "".join(f"; {name} {figure:,.1f} us" for name, figure in self.latency_us.items())
        return f"{self.verdict:8}" + (
            self.failure or f"{' or '.join(map(str, self.checks)):53} {self.unit}: {figures}{latency}")


@dataclass(frozen=True)
class Row:
    name: str
    take: Callable[[Session], Result]


def brief(figure: float) -> str:
    """Three digits, as in 2.77M."""
    figure = float(f"{figure:.3g}")
    scale, suffix = (1e6, "M") if figure >= 1e6 else (1e3, "k") if figure >= 1e3 else (1, "")
    return f"{figure / scale:.3g}{suffix}"
