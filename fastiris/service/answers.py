"""The bodies of the answers, as the OpenAPI description gives them. A field that was not set is left out."""

from abc import abstractmethod
from typing import Literal

from pydantic import BaseModel, Field

_DISTANCE = "Only if the service was started with --show-distances."


class Refusal(BaseModel):
    """An upload that shows no usable iris."""

    image: int = Field(description="Its place among the request's `image` fields, from 0.")
    reason: str = Field(description="A short fixed name, such as `blurred`.")
    hint: str = Field(description="What to tell the person at the camera.")


class Answer(BaseModel):
    """The body of a request that succeeded."""

    @property
    @abstractmethod
    def outcome(self) -> str:
        """A word for the log."""


class _OfImages(Answer):
    refused: list[Refusal] = Field(default=[], description="The uploads that were left out, if any.")


class Enrolled(_OfImages):
    id: str
    added: int = Field(description="The number of templates that were kept; 0 if the id held them all already.")

    @property
    def outcome(self) -> str:
        return "enrolled" if self.added else "known"


class Identified(_OfImages):
    id: str | None = Field(description="Whose eyes these are, or null.")
    distance: float | None = Field(default=None, description=_DISTANCE)

    @property
    def outcome(self) -> str:
        return "no_match" if self.id is None else "match"


class Verified(_OfImages):
    is_match: bool
    distance: float | None = Field(default=None, description=_DISTANCE)

    @property
    def outcome(self) -> str:
        return "match" if self.is_match else "no_match"


class Removed(Answer):
    id: str
    removed: int = Field(description="The number of templates that were erased.")

    @property
    def outcome(self) -> str:
        return "removed"


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    """The body of every 4xx and 5xx answer."""

    detail: str = Field(description="What is wrong, for a programmer.")
    reason: str = Field(description="A short fixed name, such as `unknown_id` or `blurred`.")
    hint: str | None = Field(
        default=None, description="For an image that is too poor: what to tell the person at the camera."
    )
    ids: list[str] = Field(default=[], description="For a conflict: the ids in the way.")
