from decimal import Decimal

import factory
from django.contrib.auth.models import Group

from accounts.models import User
from support.models import Article, Order, Payment

PASSWORD = "a-test-password"


class UserFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = User
        skip_postgeneration_save = True

    username = factory.Sequence(lambda n: f"person_{n}")
    email = factory.LazyAttribute(lambda user: f"{user.username}@example.com")
    password = factory.django.Password(PASSWORD)

    @factory.post_generation
    def roles(user, create, names):
        user.groups.set([Group.objects.get(name=name) for name in names or []])


class OrderFactory(factory.django.DjangoModelFactory):
    """Paid once in full, unless `charges` lists other amounts."""

    class Meta:
        model = Order
        skip_postgeneration_save = True

    number = factory.Sequence(lambda n: f"T{1000 + n}")
    customer = factory.SubFactory(UserFactory, roles=["Customers"])
    status = Order.Status.DELIVERED
    total = Decimal("100.00")
    currency = "USD"

    @factory.post_generation
    def charges(order, create, amounts):
        for n, amount in enumerate([order.total] if amounts is None else amounts):
            Payment.objects.create(
                order=order, amount=Decimal(amount), reference=f"pi_test_{order.pk}_{n}"
            )


class ArticleFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Article

    slug = factory.Sequence(lambda n: f"article-{n}")
    title = factory.Sequence(lambda n: f"Article {n}")
    body = "Some help."
