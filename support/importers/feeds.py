"""One order as JSON: from Shopify's webhooks, or in our own form from any other shop system."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

from django.utils import timezone
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from support import money
from support.guardrail import describe
from support.importers import amounts, cells, dates, orders
from support.importers.errors import BadFile
from support.importers.records import OrderRecord
from support.models import Order
from support.text import storable_json

Status = Order.Status
Shape = TypeVar("Shape", bound=BaseModel)


def _in_our_zone(moment: datetime) -> datetime:
    return dates.read(moment, timezone.get_default_timezone())


_Amount = Annotated[Decimal, Field(ge=0, lt=amounts.LIMIT, allow_inf_nan=False)]
_Currency = Annotated[str, AfterValidator(cells.currency)]
_Moment = Annotated[datetime, AfterValidator(_in_our_zone)]
_Number = Annotated[str, Field(min_length=1, max_length=64, coerce_numbers_to_str=True)]


class Item(BaseModel):
    name: str = Field(max_length=1000)
    quantity: int = Field(default=1, ge=0, lt=10**9)


class OrderUpdate(BaseModel):
    """The plain layout's columns. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    order_id: _Number
    email: Annotated[str, AfterValidator(cells.address)]
    status: Literal["unpaid", "processing", "shipped", "delivered", "cancelled"]
    total: _Amount
    currency: _Currency
    created_at: _Moment
    delivered_at: _Moment | None = None
    refunded: _Amount | None = None
    payment_reference: str = Field(default="", max_length=255)
    tracking: str | None = Field(default=None, max_length=300)
    items: list[Item] | None = None
    updated_at: _Moment | None = Field(
        default=None, description="An update older than the last one is ignored."
    )


def from_api(data: object) -> OrderRecord:
    given = _parsed(OrderUpdate, data)
    _require_exact(given.currency, total=given.total, refunded=given.refunded)
    is_unpaid = given.status == orders.UNPAID
    return OrderRecord(
        **given.model_dump(exclude={"order_id", "status"}),
        number=given.order_id,
        status=Status.PROCESSING if is_unpaid else given.status,
        knows_delivery=True,
        paid=Decimal(0) if is_unpaid else given.total,
        fault=_fault,
    )


class _Transaction(BaseModel):
    kind: str
    status: str
    amount: _Amount
    currency: str | None = None


class _Refund(BaseModel):
    transactions: list[_Transaction] = []


class _Fulfilment(BaseModel):
    status: str | None = None
    shipment_status: str | None = None
    tracking_numbers: list[str] = []


class _ShopifyOrder(BaseModel):
    name: _Number
    email: str = ""
    test: bool = False
    currency: _Currency
    total_price: _Amount
    current_total_price: _Amount | None = None
    total_outstanding: Decimal | None = None
    financial_status: str | None = None
    fulfillment_status: str | None = None
    created_at: _Moment
    updated_at: _Moment
    cancelled_at: _Moment | None = None
    line_items: list[Item] = []
    fulfillments: list[_Fulfilment] = []
    refunds: list[_Refund] = []

    @field_validator("email", mode="before")
    @classmethod
    def _check_address(cls, address: Any) -> str:
        return cells.address(address) if address else ""


def from_shopify(data: object) -> OrderRecord:
    given = _parsed(_ShopifyOrder, data)
    payment = orders.PAYMENT_STATUSES.get(given.financial_status or "", orders.UNPAID)
    parcels = [parcel for parcel in given.fulfillments if parcel.status == "success"]
    status: str = Status.PROCESSING
    if given.cancelled_at:
        status = Status.CANCELLED
    elif given.fulfillment_status == "fulfilled":
        has_arrived = {parcel.shipment_status for parcel in parcels} == {"delivered"}
        status = Status.DELIVERED if has_arrived else Status.SHIPPED
    outstanding = given.total_outstanding and max(given.total_outstanding, Decimal(0))
    paid = Decimal(0) if given.test else orders.paid_of(payment, given.total_price, outstanding)
    refunded = given.total_price if payment == "refunded" else _refunded(given)
    _require_exact(given.currency, total_price=given.total_price, paid=paid, refunds=refunded)
    return OrderRecord(
        number=given.name,
        email=given.email,
        status=status,
        knows_delivery=False,
        total=given.total_price,
        paid=paid,
        refunded=refunded,
        currency=given.currency,
        created_at=given.created_at,
        updated_at=given.updated_at,
        tracking=", ".join(n for parcel in parcels for n in parcel.tracking_numbers)[:300] or None,
        items=[item.model_dump() for item in given.line_items] or None,
        fault=_fault,
    )


def _refunded(order: _ShopifyOrder) -> Decimal:
    sent = [
        each
        for refund in order.refunds
        for each in refund.transactions
        if each.kind == "refund" and each.status in ("success", "pending")
    ]
    if all(each.currency in (None, order.currency) for each in sent):
        return sum((each.amount for each in sent), Decimal(0))
    # Refunds are in the buyer's currency. What they took off the total is in the shop's.
    return max(order.total_price - (order.current_total_price or 0), Decimal(0))


def _parsed(shape: type[Shape], data: object) -> Shape:
    try:
        return shape.model_validate(storable_json(data))
    except ValidationError as error:
        raise BadFile(f"Invalid order. {describe(error, 'order')}.") from None


def _require_exact(currency: str, **given: Decimal | None) -> None:
    for name, amount in given.items():
        if amount and not money.is_exact(amount, currency):
            raise _fault(name, f"{currency} comes in steps of {money.smallest_unit(currency):f}.")


def _fault(field: str, cause: str) -> BadFile:
    return BadFile(f"Invalid order. {field}: {cause}")
