"""The exceptions. The compiled modules raise them by name."""


class Error(Exception):
    """The base of Opweave's exceptions."""


class CompileError(Error):
    """A model or an option cannot be compiled. The message names each node at fault."""


class ArtifactError(Error):
    """A file is not an artifact that this runtime and this CPU can run."""


class InputError(Error, ValueError):
    """The inputs of a run do not fit the model."""


class OperatorError(Error):
    """A native operator or a plugin is missing, or has failed."""


class DeviceError(Error):
    """A GPU or its driver is missing, or has failed."""


class OutOfMemoryError(Error, MemoryError):
    """A run needs more memory than the host or the device has."""
