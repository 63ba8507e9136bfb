from django.contrib.auth.models import AbstractUser


class User(AbstractUser):
    """A customer, an employee or a member of staff; their groups say which."""

    def __str__(self) -> str:
        return self.get_full_name() or self.username
