"""The one exception that the clients raise."""


class DiffMemError(Exception):
    """A call failed. `code` is the API's, or `unreachable` with no `status`."""

    def __init__(self, detail: str, code: str = "internal", status: int | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.status = status
