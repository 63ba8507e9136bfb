from django.db import models
from django.urls import reverse

from support.models.fields import one_of


class Audience(models.TextChoices):
    CUSTOMERS = "customers"
    EMPLOYEES = "employees"


class Article(models.Model):
    Audience = Audience

    slug = models.SlugField(max_length=200, unique=True, allow_unicode=True)
    title = models.CharField(max_length=300)
    body = models.TextField(help_text="Markdown.")
    audience = models.CharField(max_length=10, choices=Audience, default=Audience.CUSTOMERS)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["title"]
        constraints = [one_of("audience", Audience)]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("article", args=[self.slug])
