from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Upper
from django.utils import timezone

from support.models import statements
from support.models.fields import money_field, one_of
from support.models.refunds import Refund

# Most orders have no refund, and the last column saves a query for them.
_PAYMENTS = """
    SELECT {}, EXISTS (SELECT 1 FROM support_refund r WHERE r.order_id = p.order_id)
      FROM support_payment p WHERE order_id = %s AND NOT is_void ORDER BY paid_at, id
"""


class OrderStatus(models.TextChoices):
    PROCESSING = "processing"
    SHIPPED = "shipped"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown", "Shipping unknown"


class PaymentStage(models.IntegerChoices):
    """What the shop says of an order's payment, in the order that these follow each other."""

    UNKNOWN = 0
    UNPAID = 1
    PARTLY_PAID = 2
    PAID = 3
    # Voided or expired, or the shop has gone back on saying that it was paid.
    WITHDRAWN = 4


class DisputeStage(models.IntegerChoices):
    """In the order that these follow each other. A bank can still give back one that was lost."""

    NONE = 0, "Not disputed"
    INQUIRY = 1, "Bank inquiry open"
    INQUIRY_CLOSED = 2, "Bank inquiry closed"
    OPEN = 3, "Dispute open"
    LOST = 4, "Dispute lost"
    WON = 5, "Dispute won"


HELD_BY_BANK = (DisputeStage.INQUIRY, DisputeStage.OPEN, DisputeStage.LOST)


class Doubt(models.TextChoices):
    """Why the upgrade from the first release could not vouch for an order."""

    CANCELLED = "cancelled", "Cancelled, and perhaps never paid"
    REPLACED = "replaced", "Named a payment that Stripe's export did not show"
    SHARED = "shared", "Shares its payment reference with another order"
    TWIN = "twin", "May be another order under a changed number"
    SAMPLE = "sample", "May have been overwritten by Shopify's test notification"
    REFUNDS = "refunds", "A refund made elsewhere may have been taken for ours"
    UNSHIPPED = "unshipped", "Old, and still shown as not shipped"


def _small_choice(choices: type[models.IntegerChoices], default: int) -> Any:
    return models.PositiveSmallIntegerField(choices=choices, default=default, db_default=default)


class Order(models.Model):
    Status = OrderStatus

    number = models.CharField(max_length=64, unique=True)
    # The number without leading zeros or a final ".0". Blank if it has neither.
    bare_number = models.CharField(max_length=64, blank=True, default="", db_default="")
    # Null for a sale with no address, such as one at a till.
    customer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="orders", db_index=False
    )
    status = models.CharField(max_length=12, choices=OrderStatus)
    total = money_field()
    currency = models.CharField(max_length=3)
    items = models.JSONField(default=list, blank=True, help_text="Each has a name and a quantity.")
    # An item may also have `sku`, `options`, and, as text, `unit_price` and `total`.
    shipping_total = money_field(null=True, blank=True)
    shipping_address = models.JSONField(null=True, blank=True, help_text="A `postal.Address`.")
    # Each has `tracking`, `carrier`, `url`, `status`, `shipped_at` and `delivered_at`.
    shipments = models.JSONField(default=list, db_default=[], blank=True)
    changed_here_at = models.DateTimeField(null=True, blank=True, help_text="By an approved call.")
    # Digests of what the shop has reported, by which a repeat is told from news.
    reported = models.JSONField(default=list, db_default=[], blank=True, editable=False)
    tracking = models.CharField(max_length=300, blank=True)
    refunded_elsewhere = money_field(default=0)
    refunded_reported = money_field(default=0, help_text="By the shop; ours may be in it.")
    refunded_unclear = money_field(default=0, db_default=0, help_text="Ours, or made elsewhere.")
    # The shop's word on payment, which counts only where there is no payment record.
    payment_stage = _small_choice(PaymentStage, PaymentStage.UNPAID.value)
    paid_reported = money_field(default=0, db_default=0)
    payment_said_at = models.DateTimeField(null=True, blank=True, help_text="By the shop's clock.")
    payment_said_by_feed = models.BooleanField(default=False, db_default=False)
    payment_reference = models.CharField(max_length=255, blank=True, default="", db_default="")
    is_test = models.BooleanField(default=False, db_default=False)
    doubt = models.CharField(max_length=12, choices=Doubt, blank=True, default="", db_default="")
    created_at = models.DateTimeField("placed", default=timezone.now)
    delivered_at = models.DateTimeField("delivered", null=True, blank=True)
    synced_at = models.DateTimeField(default=timezone.now, help_text="When we last heard of it.")
    source_updated_at = models.DateTimeField(null=True, blank=True, help_text="By a feed's clock.")
    # From a live store: its `version`, the units `taken` there and our latest `quotes`. While the
    # order is hidden, it also has the `owner`.
    in_store = models.JSONField(null=True, blank=True, editable=False)

    class Meta:
        indexes = [
            models.Index(name="order_by_customer", fields=["customer", "-created_at"]),
            models.Index(name="order_by_bare_number", fields=["bare_number"]),
            models.Index(name="order_by_payment_reference", fields=["payment_reference"]),
        ]
        constraints = [
            one_of("status", OrderStatus),
            models.CheckConstraint(
                name="order_amounts_not_negative",
                condition=Q(total__gte=0, refunded_elsewhere__gte=0),
            ),
            models.CheckConstraint(
                name="order_currency_in_capitals", condition=Q(currency=Upper("currency"))
            ),
        ]
        permissions = [
            ("read_own_orders", "Can have the agent read their orders"),
            ("request_refund", "Can ask for a refund"),
            ("import_orders", "Can import orders and payments"),
        ]

    def __str__(self) -> str:
        return self.number

    def ledger(self) -> "Ledger":
        records = statements.fetch(_PAYMENTS.format(statements.columns(Payment)), self.pk)
        payments = statements.rows_of(Payment, records)
        is_unrefunded = records and not records[0][-1]
        refunds = [] if is_unrefunded else statements.select(Refund, "order_id = %s", self.pk)
        for refund in refunds:
            refund.order = self
        return Ledger(self, payments, refunds)


class ReceivedPayments(models.Manager["Payment"]):
    def get_queryset(self) -> models.QuerySet["Payment"]:
        return super().get_queryset().filter(is_void=False)


class Payment(models.Model):
    """Money that the shop really received for an order, in the order's currency."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="payments")
    amount = money_field()
    reference = models.CharField(max_length=255, blank=True, db_index=True)
    paid_at = models.DateTimeField(default=timezone.now)
    is_implied = models.BooleanField(default=False, help_text="Only the order says that it was.")
    refunded_reported = money_field(default=0, help_text="By the payment service's export.")
    refunded_elsewhere = money_field(
        default=0, db_default=0, help_text="The part that is not ours."
    )
    # Stripe has two ids for a payment. `reference` is whichever we learned first.
    charge = models.CharField(max_length=255, blank=True, default="", db_default="")
    # It brought in nothing. The row is kept as evidence of that, or because a refund names it.
    is_void = models.BooleanField(default=False, db_default=False)
    dispute_stage = _small_choice(DisputeStage, DisputeStage.NONE.value)
    dispute_amount = money_field(default=0, db_default=0)
    disputed_at = models.DateTimeField(null=True, blank=True)

    objects = ReceivedPayments()
    with_void = models.Manager["Payment"]()

    class Meta:
        ordering = ["paid_at", "id"]
        indexes = [models.Index(name="payment_by_charge", fields=["charge"])]
        constraints = [
            models.CheckConstraint(name="payment_is_positive", condition=Q(amount__gt=0)),
            models.UniqueConstraint(
                name="payment_recorded_once",
                fields=["order", "reference"],
                condition=~Q(reference=""),
            ),
        ]

    def __str__(self) -> str:
        return self.reference or f"Payment {self.pk}"

    @property
    def disputed(self) -> Decimal:
        """Returns what the bank has taken back, or may yet take."""
        is_held = self.dispute_stage in HELD_BY_BANK
        return Decimal(min(self.dispute_amount, self.amount) if is_held else 0)


@dataclass(frozen=True)
class Ledger:
    """An order's money. Summed here and not in SQL, because SQLite adds decimals as floats."""

    order: Order
    payments: list[Payment]
    refunds: list[Refund]

    @property
    def paid(self) -> Decimal:
        return sum((payment.amount for payment in self.payments), Decimal(0))

    @property
    def is_known(self) -> bool:
        """Returns False if nothing says whether the order was paid. `paid` is then 0."""
        return bool(self.payments) or self.order.payment_stage != PaymentStage.UNKNOWN

    @property
    def disputed(self) -> Decimal:
        return sum((payment.disputed for payment in self.payments), Decimal(0))

    @property
    def unclear(self) -> Decimal:
        """Returns what is held back because it may have been refunded on top of `refunded`."""
        left = max(self.paid - self.refunded - self.disputed, Decimal(0))
        return min(Decimal(self.order.refunded_unclear), left)

    @property
    def refunded(self) -> Decimal:
        """Includes refunds in flight and those made elsewhere."""
        held = (refund.amount for refund in self.refunds if refund.status not in Refund.VOID)
        return sum(held, Decimal(self.order.refunded_elsewhere))

    @property
    def refundable(self) -> Decimal:
        return max(self.paid - self.refunded - self.disputed - self.unclear, Decimal(0))

    @property
    def overcharge(self) -> Decimal:
        """What was paid beyond the total and has not been given back."""
        return max(self.refundable - Decimal(self.order.total), Decimal(0))
