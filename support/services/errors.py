"""Expected failures. Their messages are safe to show to whoever asked."""


class ServiceError(Exception):
    pass


class Invalid(ServiceError):
    pass


class Forbidden(ServiceError):
    pass


class NotFound(ServiceError):
    pass


class Conflict(ServiceError):
    pass


class TooFast(ServiceError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"You are sending messages too fast. Try again in {seconds} s.")
        self.seconds = seconds
