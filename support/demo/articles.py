"""The demo's help articles: audience, title and Markdown."""

ARTICLES = [
    (
        "customers",
        "Refund policy",
        "You can have a full refund within 30 days of delivery, for any reason. A duplicate "
        "charge is always refunded, however long ago it happened.\n\n"
        "A member of staff reviews each refund. Once it is paid, the money goes back the way "
        "that you paid, and most banks show it within 5 to 10 business days.",
    ),
    (
        "customers",
        "Charged twice for an order",
        "If your card was charged twice for one order, we always refund the duplicate charge. "
        "Tell us the order number and we will check its payments.",
    ),
    (
        "customers",
        "Shipping and delivery times",
        "We dispatch orders within 2 business days. Delivery then takes 3 to 5 business days.\n\n"
        "Each parcel has a tracking number, which appears on the order once it has shipped.",
    ),
    (
        "customers",
        "Changing your delivery address",
        "You can change the delivery address until the order is dispatched. Ask to talk to a "
        "person, and give the order number and the new address.",
    ),
    (
        "customers",
        "Changing or cancelling an order",
        "You can change or cancel an order, free of charge, until it is dispatched. After that, "
        "wait for the parcel and ask for a refund within 30 days of delivery.",
    ),
    (
        "customers",
        "Returning a damaged or wrong item",
        "If an item arrives damaged, or is not what you ordered, tell us within 30 days of "
        "delivery. We will refund it in full and pay for the return.",
    ),
    (
        "customers",
        "Payment methods and invoices",
        "We accept credit and debit cards, and charge when you place the order. "
        "Your invoice is attached to the email that confirms the order.",
    ),
]
