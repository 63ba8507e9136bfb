"""The shop's dialogue: find out which order, read it, then answer or propose."""

from decimal import Decimal

from support.providers.builtin import cues, extraction
from support.providers.builtin.conversation import Call, Outcome, Say, Step
from support.providers.builtin.desk import OFFER_PERSON, SMALL_TALK, Desk, Route, literal, quoted
from support.providers.builtin.shop import intent, refunds, wording
from support.providers.builtin.shop.phrases import EXAMPLES, ShopRoute
from support.providers.builtin.shop.wording import Order

_ANOTHER_ORDER = cues.pattern(r"(another|other|different|an|one_of_my)_(order|purchase)s?")
_THE_OTHER = cues.pattern(r"the_other")
_MORE = cues.pattern(r"more | older | earlier | next_page | none_of | not_(there|listed)")
_QUESTION = cues.pattern(r"^(what|how|where|when|which|who|why|do_you|can_i)(?!_(i|you)\s)")


class ShopDesk(Desk):
    examples = EXAMPLES
    abilities = "look up your orders, request a refund and answer questions from our help articles"
    actions = ("issue_refund",)

    def route(self, text: str) -> str:
        route = intent.route_of(text, self.router)
        is_vague = route in (Route.HELP, ShopRoute.ORDER_STATUS) and cues.ANY_NEWS.fullmatch(
            text.strip("?!. ")
        )
        if is_vague and self.conversation.waiting:
            return ShopRoute.REFUND_STATUS
        return route

    def is_detail(self, text: str) -> bool:
        return intent.is_only_details(text)

    def start(self, route: str, text: str) -> Step:
        if route not in set(ShopRoute):
            return super().start(route, text)
        memory = self.memory
        numbers = extraction.order_numbers(text)
        if not self.amends(text):
            memory.begin(route, text)
            memory.reason = text if intent.gives_reason(text) else ""
            memory.amount_unclear = bool(intent.PART_ONLY.search(text))
        memory.misses = 0
        self._note_amount(text)
        if len(numbers) > 1:
            memory.options = numbers[:10]
            names = " or ".join(f"**{literal(number)}**" for number in memory.options)
            return Say(f"Let's take them one at a time. Which first: {names}?", asks="order")
        if numbers:
            return self._read(numbers[0])
        means_another = _ANOTHER_ORDER.search(text) or intent.means_latest_order(text)
        if memory.subject and route != ShopRoute.LIST_ORDERS and not means_another:
            return self._read(memory.subject)
        return Call("list_orders", {})

    def answer(self, asked: str, text: str, route: str) -> Step | None:
        memory = self.memory
        is_brief = len(text.split()) <= 4
        agrees = cues.YES.search(text) and not intent.refuses_refund(text)
        if asked == "order" or (_THE_OTHER.search(text) and len(text.split()) <= 6):
            return self._answer_which(text, route) or super().answer(asked, text, route)
        numbers = [] if asked == "amount" else extraction.order_numbers(text)
        if any(extraction.choice(number, [memory.subject]) is None for number in numbers):
            return None
        if asked == "overcharge" and agrees and (is_brief or not intent.gives_reason(text)):
            memory.begin(ShopRoute.DOUBLE_CHARGE, "Refund the extra charge.")
            return self._read(memory.subject)
        if asked == "refund" and (agrees or route == ShopRoute.REFUND):
            memory.route = ShopRoute.REFUND
            self._note_amount(text)
            return self._read(memory.subject)
        if step := super().answer(asked, text, route):
            return step
        if asked == "amount":
            if self._note_amount(text, expected=True):
                return self._read(memory.subject)
            if agrees or intent.IN_FULL.search(text):
                memory.amount_unclear = False
                return self._read(memory.subject)
        elif asked in ("reason", "overcharge") and memory.route == ShopRoute.REFUND:
            return self._answer_why(text, route)
        return None

    def after(self, outcome: Outcome) -> Step | None:
        match outcome.call.tool, outcome.state:
            case "issue_refund", _:
                return self.follow_up(outcome)
            case "get_order", "succeeded":
                self.memory.subject = outcome.data["order_id"]
                step = self._with_order(outcome.data)
                is_refund = self.memory.route == ShopRoute.REFUND
                self.memory.is_open = isinstance(step, Say) and (
                    not is_refund or step.asks not in ("", "person")
                )
                return step
            case "get_order", "denied":
                self.memory.subject = ""
                self.memory.not_found = str(outcome.call.arguments.get("order_id", ""))
                return Call("list_orders", {})
            case "list_orders", "succeeded":
                return self._with_list(outcome.data["orders"], outcome.data["next_page"])
            case "search_help", _ if self.memory.route == ShopRoute.CHANGE_ORDER:
                return self._cannot_change(outcome)
        return super().after(outcome)

    def _read(self, number: str) -> Call:
        self.memory.subject = number
        return Call("get_order", {"order_id": number})

    def _note_amount(self, text: str, expected: bool = False) -> bool:
        lone = extraction.lone_amount(text) if expected else None
        found = [lone] if lone else extraction.amounts(text, expected=expected)
        if found:
            self.memory.amount = found[0] if len(found) == 1 else None
            self.memory.amount_unclear = len(found) > 1
        return bool(found)

    def _answer_which(self, text: str, route: str) -> Step | None:
        memory = self.memory
        numbers = extraction.order_numbers(text)
        if memory.next_page and _MORE.search(text) and not numbers:
            return Call("list_orders", {"page": memory.next_page})
        chosen = extraction.choice(text, memory.options) or next(iter(numbers), None)
        if not chosen and len(memory.options) == 1 and cues.YES.search(text):
            chosen = memory.options[0]
        if not chosen and _THE_OTHER.search(text):
            others = [option for option in memory.options if option != memory.subject]
            chosen = others[0] if len(others) == 1 else None
        if not chosen:
            return None
        # "Refund the second one" names an order and says what to do with it.
        is_request = len(text.split()) > 3 and route in set(ShopRoute) - {ShopRoute.LIST_ORDERS}
        if route != memory.route and (
            route in (ShopRoute.REFUND, ShopRoute.DOUBLE_CHARGE)
            or (is_request and (memory.route == ShopRoute.LIST_ORDERS or text.endswith("?")))
        ):
            memory.begin(route, text)
        elif not memory.is_open:
            memory.begin(ShopRoute.ORDER_STATUS, text)
        if intent.gives_reason(text) and not memory.reason:
            memory.reason = text
        self._note_amount(text)
        return self._read(chosen)

    def _answer_why(self, text: str, route: str) -> Step | None:
        if intent.refuses_refund(text):
            return self.drop_it()
        if route == ShopRoute.DOUBLE_CHARGE or text.endswith("?") or _QUESTION.search(text):
            return None
        self._note_amount(text, expected=self.is_detail(text))
        says_nothing = route in SMALL_TALK and len(text.split()) <= 2
        if len(text) >= 3 and not (
            self.is_detail(text) or says_nothing or cues.YES.fullmatch(text)
        ):
            self.memory.reason = text
        return self._read(self.memory.subject)

    def _with_list(self, orders: list[Order], next_page: int | None) -> Step:
        memory = self.memory
        not_found, memory.not_found = memory.not_found, ""
        opening = (
            f"I can't find order **{literal(not_found)}** on your account. " if not_found else ""
        )
        if not orders:
            nothing = opening or "I can't see any orders on your account. "
            return Say(nothing + OFFER_PERSON, asks="person")
        memory.options = [order["order_id"] for order in orders]
        memory.next_page = next_page
        just_listing = memory.route == ShopRoute.LIST_ORDERS
        is_plain = len(orders) == 1 or intent.means_latest_order(memory.request)
        if is_plain and not not_found and not just_listing and not self._is_paging():
            return self._read(memory.options[0])
        heading = "Here is your order" if len(orders) == 1 else "Here are your orders"
        question = "Is that the one you mean?" if len(orders) == 1 else "Which one do you mean?"
        if just_listing:
            question = "Name an order to see its details."
        more = ' Say "more" for older ones.' if next_page else ""
        return Say(
            f"{opening}{heading}:\n\n{wording.listing(orders)}\n\n{question}{more}", asks="order"
        )

    def _is_paging(self) -> bool:
        return bool(self.conversation.result and self.conversation.result.call.arguments)

    def _with_order(self, order: Order) -> Step:
        match self.memory.route:
            case ShopRoute.DOUBLE_CHARGE:
                return refunds.for_double_charge(order, self.conversation)
            case ShopRoute.REFUND:
                return refunds.for_request(order, self.conversation)
            case ShopRoute.REFUND_STATUS:
                if known := wording.refunds(order):
                    return Say(known)
                return Say(
                    f"Order {wording.name(order)} has no refund, and no request is waiting. "
                    "Would you like me to request one?",
                    asks="refund",
                )
            case ShopRoute.CHANGE_ORDER:
                return Call("search_help", {"query": self.memory.request[:500]})
            case ShopRoute.PROBLEM:
                sorry = f"I'm sorry about that. {wording.status(order)}\n\n"
                if intent.refuses_refund(self.memory.request) or not Decimal(order["refundable"]):
                    return Say(sorry + OFFER_PERSON, asks="person")
                return Say(
                    f"{sorry}Would you like me to request a refund? "
                    "For anything else, such as a replacement, ask me for a person.",
                    asks="refund",
                )
        return Say(f"{wording.status(order)}\n\n{wording.refunds(order)}".strip())

    def _cannot_change(self, search: Outcome) -> Say:
        articles = search.data.get("articles")
        advice = f"{quoted(articles[0], self.memory.request)}\n\n" if articles else ""
        return Say(
            f"{advice}I can't change or cancel order **{literal(self.memory.subject)}** myself. "
            + OFFER_PERSON,
            asks="person",
        )
