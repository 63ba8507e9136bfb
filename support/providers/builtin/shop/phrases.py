"""The shop's routes, each with examples of what a customer might write."""

from enum import StrEnum

from support.providers.builtin import desk


class ShopRoute(StrEnum):
    ORDER_STATUS = "order_status"
    LIST_ORDERS = "list_orders"
    CHANGE_ORDER = "change_order"
    PROBLEM = "problem"
    DOUBLE_CHARGE = "double_charge"
    REFUND = "refund"
    REFUND_STATUS = "refund_status"


_PHRASES = {
    ShopRoute.ORDER_STATUS: """
        where is my order | has my parcel shipped yet | I'd like to track my package
        | what's the status of my purchase | any news on my delivery | when will my order get here
        | give me the tracking number | can you look up order | tell me about order
        | how much longer until my things turn up | what day should my parcel come
        | is it on its way | was order delivered | what was in my order | what's the ETA on it
        | how much did I pay for order | my order is late | I'm still waiting for my package
        | show me the expected arrival date of my item | help me find out where my shipment is
        | did you dispatch the product I bought | check on order for me
    """,
    ShopRoute.LIST_ORDERS: """
        show my orders | what have I ordered | list my recent purchases | my order history
        | which orders do I have | I don't know my order number | what did I buy from you before
        | see all of my past orders
    """,
    ShopRoute.CHANGE_ORDER: """
        please cancel my order | I ordered by mistake, stop it | how can I call off a purchase
        | I no longer want what I bought, cancel it | I need to change my order
        | add another item to my order | take one product off my order | amend order
        | swap the size I ordered for a larger one | help me edit a purchase I just made
        | can I modify the quantity in order | I'm having trouble cancelling order
        | update what's in my order | send order to a different address
        | correct a mistake in order
    """,
    ShopRoute.PROBLEM: """
        my item arrived broken | the product is damaged | you sent the wrong thing
        | part of my order is missing | it stopped working after a day | the parcel never came
        | it says delivered but I have nothing | the box was crushed and the contents are ruined
        | the shoes I got don't fit | what I received is faulty | I want to send this item back
        | I'd like to return my order
    """,
    ShopRoute.DOUBLE_CHARGE: """
        I was charged twice | you billed me two times for one order | there's a duplicate charge
        | my card shows the same payment twice | you took the money again | I was overcharged
        | two identical payments left my bank | I paid double
    """,
    ShopRoute.REFUND: """
        I want a refund | please refund my order | give me my money back | reimburse me for this
        | I'd like to request a refund | can you refund order | could I have my money back
        | refund 20 dollars on order | it came broken so I want a refund | help me claim a refund
        | I need to be paid back for my purchase | I expect compensation for this
        | start a reimbursement for me | I'm asking for a partial refund
        | how do I get my money back
        | what must I do to obtain a refund for my order
    """,
    ShopRoute.REFUND_STATUS: """
        where is my refund | has my refund been approved | I'm still waiting for my money back
        | what's the status of my refund | any update on the reimbursement | track my refund
        | when will the refund reach my card | did you process the refund yet
        | my refund hasn't arrived | I'm expecting a refund, is there news | look up my refund
        | check whether my compensation was paid | is anything wrong with the refund I asked for
        | I'd like to see how my reimbursement is progressing
    """,
    desk.Route.HELP: """
        what is your refund policy | how do refunds work | in what situations do you give refunds
        | do you have a money back guarantee | how many days do I have to return something
        | how long does a refund usually take | can sale items be refunded
        | show me the rules on reimbursement | I'd like to read your terms for returns
        | under what conditions could I ask for my money back | who pays for return postage
        | is there a fee for cancelling | what is the penalty for ending a contract early
        | show me your cancellation charges | what happens if someone is charged twice
        | how long does shipping take | what delivery methods do you offer | how much is postage
        | do you ship abroad | is there an express option | show me the shipping choices
        | how quickly do you dispatch orders | which carriers do you use
        | how do I change my delivery address | I need to add a new shipping address
        | I've moved house and my address is out of date | I typed my address wrong
        | I'm having trouble saving a different address
        | which payment methods do you accept | can I pay with PayPal | list the ways to pay
        | my card is declined at checkout | I get an error when I try to pay
        | I want to report a problem with paying | the payment won't go through
        | where can I download an invoice | I need a receipt | send me last month's bill
        | let me look at my invoices | find invoice number | I want to view my billing statement
        | how do I create an account | I'd like to sign up | open a new profile for my partner
        | registration keeps failing | I can't finish signing up | delete my account
        | I want to close my profile and remove my data | cancel my membership
        | update my personal details | edit the information on my profile
        | switch to another user | upgrade to the premium plan | change my account type
        | I forgot my password | I can't log in | recover my PIN | reset my access key
        | subscribe me to the newsletter | unsubscribe from your mailing list | stop the emails
        | how do I leave a review | I have some feedback on your service
        | where can I rate a product
        | I'd like to share my opinion of your company | post a comment about your shop
        | how do I place an order | I'd like to buy something | help me purchase a few items
        | I want to order a product | where can I shop for your goods
        | do you sell gift cards | my discount code doesn't work | is this in stock
        | what size should I choose | is there a warranty | what are your opening hours
        | where is your shop | how do you use my data | do you do exchanges | do you match prices
    """,
}

EXAMPLES: dict[str, list[str]] = desk.EXAMPLES | {
    route: [phrase.strip() for phrase in phrases.split("|")] for route, phrases in _PHRASES.items()
}
