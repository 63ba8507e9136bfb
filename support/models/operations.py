import secrets

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone


class Controls(models.Model):
    """A singleton row: the agent's switches, today's model spend and the workers' heartbeat."""

    is_paused = models.BooleanField(default=False)
    drafted = models.JSONField(
        default=dict, db_default={}, blank=True, help_text="Each desk's channels in draft mode."
    )
    spend_day = models.DateField(null=True, blank=True)
    spent_microdollars = models.PositiveBigIntegerField(default=0)
    warned_day = models.DateField(null=True, blank=True)
    worker_seen_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "controls"
        default_permissions = ()
        permissions = [("pause_agent", "Can pause and resume the agent")]
        constraints = [models.CheckConstraint(name="one_row_of_controls", condition=Q(id=1))]

    def __str__(self) -> str:
        return "Controls"

    @property
    def spent_today(self) -> int:
        return self.spent_microdollars if self.spend_day == timezone.localdate() else 0


def new_email_token() -> str:
    return secrets.token_hex(16)


class Email(models.Model):
    """An outgoing email. It is stored first to survive a crash.

    Its body is wiped once sent, unless it is part of a conversation.
    """

    to = models.EmailField()
    subject = models.CharField(max_length=200)
    body = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # Null once it is sent or given up.
    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    sent_at = models.DateTimeField(null=True, blank=True)
    error = models.CharField(max_length=300, blank=True)

    # The random part of its Message-ID, by which a reply or a bounce names it.
    token = models.CharField(max_length=32, default=new_email_token, db_default="", db_index=True)
    headers = models.JSONField(null=True, blank=True)
    attachment_ids = models.JSONField(null=True, blank=True)
    # The conversation that it is part of, if replies to it are read.
    run = models.ForeignKey(
        "SupportRun", models.CASCADE, null=True, blank=True, related_name="emails"
    )
    rounds = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Emails that led to it since staff last wrote."
    )

    class Meta:
        default_permissions = ["view"]
        indexes = [
            models.Index(name="email_by_address", fields=["to", "created_at"]),
            models.Index(name="email_due", fields=["due_at"], condition=Q(due_at__isnull=False)),
        ]

    def __str__(self) -> str:
        return self.subject


class Upload(models.Model):
    """An uploaded file, kept between its preview and its import."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class SpentToken(models.Model):
    """A shop's sign-in token that has been used, kept until it would have expired anyway."""

    digest = models.CharField(max_length=64, primary_key=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest[:12]
