from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """A customer, an employee or a member of staff; their groups say which."""

    recovery_email = models.EmailField(
        "recovery address", blank=True, help_text="Password reset links go here too."
    )

    def __str__(self) -> str:
        return self.get_full_name() or self.username
