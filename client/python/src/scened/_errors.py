"""The one exception that the client raises for a failed call."""

from typing import Any

from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status
from grpc import StatusCode


class Error(Exception):
    """A call failed. Match on `reason`, which is stable, and not on the message."""

    code: StatusCode
    reason: str
    """Such as "VERSION_MISMATCH". Empty if the failure came from gRPC or a proxy."""
    message: str
    metadata: dict[str, str]
    """The variable parts of the message, such as "path" or "version"."""

    def __init__(
        self, code: StatusCode, reason: str, message: str, metadata: dict[str, str] | None = None
    ) -> None:
        super().__init__(code, reason, message, metadata)
        self.code, self.reason, self.message, self.metadata = code, reason, message, metadata or {}

    def __str__(self) -> str:
        return f"{self.reason or self.code.name}: {self.message}"


def invalid(reason: str, message: str, **metadata: str) -> Error:
    """An argument that is refused before anything is sent."""
    return Error(StatusCode.INVALID_ARGUMENT, reason, message, metadata)


def from_rpc(failure: Any) -> Error:
    info = ErrorInfo()
    for key, value in failure.trailing_metadata() or ():
        if key == "grpc-status-details-bin":
            for detail in Status.FromString(value).details:
                detail.Unpack(info)
    return Error(failure.code(), info.reason, failure.details() or "", dict(info.metadata))
