"""Another system says how much of an order is refunded. How much of that is not our own doing?"""

from decimal import Decimal

from support.models import Order, Refund

# It bounds the search below.
MOST_COMPARED = 12


def take_report(order: Order, reported: Decimal) -> None:
    """Sets `refunded_elsewhere`, which never falls: the report may be from an old file.

    One of our refunds shows up whole or not at all. So we take for ours the set of them that
    explains most of the report without exceeding it, and the rest was made elsewhere.
    """
    order.refunded_reported = max(order.refunded_reported, reported)
    unexplained = order.refunded_reported - order.refunded_elsewhere
    if unexplained <= 0:
        return
    ours = (
        [r.amount for r in order.refunds.all() if r.status not in Refund.VOID] if order.pk else []
    )
    # Past the bound, the oldest are taken in turn, being the likeliest to have come back.
    oldest = Decimal(0)
    for amount in ours[:-MOST_COMPARED]:
        oldest += amount if oldest + amount <= unexplained else 0
    sums = {Decimal(0), oldest}
    for amount in ours[-MOST_COMPARED:]:
        sums |= {total + amount for total in sums if total + amount <= unexplained}
    order.refunded_elsewhere += unexplained - max(sums)
