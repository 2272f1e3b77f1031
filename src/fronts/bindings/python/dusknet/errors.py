"""What dusknet raises."""

__all__ = ["ArgumentError", "Error", "FileError", "OutOfMemoryError"]


class Error(Exception):
    """`kind` is io, cfg, weights, image, data, argument, memory, training or device."""

    kind: str = ""
    file: str | None = None
    line: int | None = None


class FileError(Error, OSError):
    """A file could not be opened, read or written."""


class ArgumentError(Error, ValueError):
    """The caller passed something impossible."""


class OutOfMemoryError(Error, MemoryError):
    """The job does not fit in memory."""


def _make(kind: str, message: bytes, file: bytes, line: int) -> Error:
    classes = {"io": FileError, "argument": ArgumentError, "memory": OutOfMemoryError}
    error = classes.get(kind, Error)(message.decode(errors="replace"))
    error.kind, error.file, error.line = kind, file.decode(errors="surrogateescape") or None, line or None
    return error
