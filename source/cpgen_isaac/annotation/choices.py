"""The decisions in a proposal that a recording does not settle, and that physics may overrule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    """What a decision is about."""

    KEEP = "keep"  # Whether a stretch of the demo is part of any skill.
    JOIN = "join"  # Whether two stretches are one skill.
    CUT = "cut"  # How much of the recorded way a skill follows.
    REFERENCE = "reference"
    GOAL = "goal"
    KEYPOINTS = "keypoints"
    FREEDOM = "freedom"  # Symmetries and slack.
    SPEED = "speed"
    CONTACT = "contact"  # Whether the plan keeps clear of what the demo comes near.


# The answers that keep closest to the demo. Each may be given to all the questions on its topic at once.
LITERAL = {
    Topic.KEEP: "yes",
    Topic.CUT: "longer",
    Topic.FREEDOM: "none",
    Topic.SPEED: "as in the demo",
    Topic.CONTACT: "allowed",
}
_LIKELIEST = "the likeliest"


@dataclass(frozen=True)
class Alternative:
    """An answer that was not given, to a question about the demo at `step`, or with None to all on a topic."""

    topic: Topic
    step: int | None
    answer: str
    rank: int  # 0 for the likeliest answer to its question.

    @property
    def question(self) -> str:
        return question(self.topic, self.step)


class Choices:
    """Gives each question its likeliest answer, unless `answers` holds another, and notes the alternatives."""

    def __init__(self, answers: Mapping[str, str] | None = None) -> None:
        self._answers = answers or {}
        self._asked: list[Alternative] = []

    @property
    def alternatives(self) -> list[Alternative]:
        """Besides those to single questions, the literal answer to all on a topic, or taking that back."""
        wholesale = []
        for topic, literal in LITERAL.items():
            if self._answers.get(question(topic)) == literal:
                wholesale.append(Alternative(topic, None, _LIKELIEST, 0))
            elif sum((each.topic, each.answer) == (topic, literal) for each in self._asked) > 1:
                wholesale.append(Alternative(topic, None, literal, 2))
        return self._asked + wholesale

    def pick(self, topic: Topic, step: int, options: Sequence[str]) -> str:
        """One of `options`, which are the likeliest first."""
        options = list(dict.fromkeys(options))
        given = self._answers.get(question(topic, step), self._answers.get(question(topic)))
        answer = given if given in options else options[0]
        self._asked += [
            Alternative(topic, int(step), option, rank) for rank, option in enumerate(options) if option != answer
        ]
        return answer

    def among[T](self, topic: Topic, step: int, options: Mapping[str, T]) -> T:
        """One of the values, picked by its name."""
        return options[self.pick(topic, step, list(options))]

    def body(self, topic: Topic, step: int, names: Sequence[str | None]) -> str | None:
        return self.among(topic, step, {name or "no body": name for name in names})

    def keeps(self, step: int, likely: bool) -> bool:
        """Whether to keep a stretch that starts at `step`."""
        return self.pick(Topic.KEEP, step, ["yes", "no"] if likely else ["no", "yes"]) == "yes"


def question(topic: Topic, step: int | None = None) -> str:
    return f"{topic} everywhere" if step is None else f"{topic} at step {step}"
