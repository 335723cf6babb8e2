"""The bodies of the answers, as the OpenAPI description gives them. A field that was not set is left out."""

from abc import abstractmethod
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

_DISTANCE = "Only if the service was started with --show-distances."


class Refusal(BaseModel):
    """An upload that shows no usable iris."""

    image: int = Field(description="Its place among the request's files of that field, from 0.")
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


class Compared(Verified):
    other_refused: list[Refusal] = Field(default=[], description="As `refused`, for `other_image`.")


class Doubt(BaseModel):
    """Why an eye may fail to match its own mate."""

    reason: str = Field(description="A short fixed name, such as `blurred`.")
    hint: str = Field(description="What to tell the person at the camera.")


class ExtractedEye(BaseModel):
    image: int = Field(description="The place of its file among the request's, from 0.")
    side: str | None = Field(description="`left`, `right`, or null if it is not known.")
    quality: float | None = Field(description="From 0 to 100.")
    doubt: Doubt | None = Field(description="Null for an eye that is good enough to tell by.")
    template: str = Field(description="A template file, in base64. Decoded, it can be sent as an `image`.")


class Extracted(Answer):
    eyes: list[ExtractedEye] = Field(description="The usable eyes; those of one frame from left to right.")
    refused: list[Refusal] = Field(description="The frames that show none.")

    @property
    def outcome(self) -> str:
        return "extracted" if self.eyes else "refused"


class Removed(Answer):
    id: str
    removed: int = Field(description="The number of templates that were erased.")

    @property
    def outcome(self) -> str:
        return "removed"


class PageEntry(BaseModel):
    id: str
    templates: int = Field(description="The number of its templates.")
    sides: list[str] = Field(description="The sides that its templates are known to show.")
    enrolled_at: datetime | None = Field(description="When the oldest of them was enrolled, if that is known.")


class Page(BaseModel):
    entries: list[PageEntry]
    next: str | None = Field(description="Send it as `after` to get the following page. It is null on the last.")


class Count(BaseModel):
    ids: int
    templates: int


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
