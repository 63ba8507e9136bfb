from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower


class User(AbstractUser):
    """A customer, an employee or a member of staff; their groups say which."""

    recovery_email = models.EmailField(
        "recovery address", blank=True, help_text="Password reset links go here too."
    )

    erased_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta(AbstractUser.Meta):  # type: ignore[name-defined]
        indexes = [models.Index(Lower("email"), name="user_by_address")]

    def __str__(self) -> str:
        return self.get_full_name() or self.username
