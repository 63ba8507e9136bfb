"""Policy rules. `services.policy` checks, saves and audits them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from support.admin import cells
from support.admin.base import ConsoleAdmin, showing_refusals, staff_of
from support.guardrail import Verdict
from support.models import Rule
from support.services import policy


class RuleForm(forms.ModelForm[Rule]):
    def clean_arguments(self) -> Any:
        return self._conditions("arguments")

    def clean_facts(self) -> Any:
        return self._conditions("facts")

    def _conditions(self, name: str) -> Any:
        return {} if self.cleaned_data[name] is None else self.cleaned_data[name]

    def full_clean(self) -> None:
        """The service checks a whole rule, which exists only after the form's own checks."""
        super().full_clean()
        if self.is_bound and not self.errors:
            try:
                policy.validate(self.instance)
            except ValidationError as error:
                self.add_error(None, error)


@admin.register(Rule)
class RuleAdmin(ConsoleAdmin[Rule]):
    nav_label = "Rules"
    nav_position = 70
    form = RuleForm
    actions = None
    list_display = ["name", "priority", "tool", "when", "then"]
    list_select_related = ["caller_group", "approver_group"]
    fieldsets = [
        (None, {"fields": ["name", "priority", "tool", "verdict"]}),
        (
            "Conditions",
            {
                "description": "The rule matches when all that you fill in hold.",
                "fields": ["max_amount", "currency", "caller_group", "arguments", "facts"],
            },
        ),
        ("When it asks", {"fields": ["approver_group", "approvals", "expires_hours"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        rules, staff = super().get_queryset(request), staff_of(request)
        # A superuser also sees, and can delete, the rules of tools that are gone.
        return rules if staff.is_superuser else rules.filter(tool__in=policy.visible_tools(staff))

    def has_change_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_edit(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Rule | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_edit(request, obj)

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if db_field.name == "tool":
            tools = policy.editable_tools(staff_of(request))
            return forms.ChoiceField(choices=[(name, name) for name in tools])
        if db_field.name in ("arguments", "facts"):
            kwargs["widget"] = forms.Textarea({"rows": 2, "class": "vLargeTextField"})
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        policy.save(rule=obj, staff=staff_of(request))

    def delete_model(self, request: HttpRequest, obj: Rule) -> None:
        policy.delete(rule=obj, staff=staff_of(request))

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        with showing_refusals(request):
            return super().changeform_view(request, *args, **kwargs)
        return redirect("admin:support_rule_changelist")

    @admin.display
    def when(self, rule: Rule) -> str:
        named = [*rule.arguments.items(), *rule.facts.items()]
        most = rule.max_amount
        conditions = [
            *([] if most is None else [f"amount is at most {most.normalize():f}"]),
            *([f"currency is {rule.currency}"] if rule.currency else []),
            *([f"the caller is in {rule.caller_group}"] if rule.caller_group else []),
            *(f"{name.replace('_', ' ')} is {_wanted(want)}" for name, want in named),
        ]
        return " and ".join(conditions) or "always"

    @admin.display
    def then(self, rule: Rule) -> str:
        if rule.verdict == Verdict.ASK:
            return cells.badge("pending", f"Ask {rule.approvals} of {rule.approver_group}")
        return cells.badge(rule.verdict, rule.verdict.capitalize())


def _may_edit(request: HttpRequest, rule: Rule | None) -> bool:
    staff = staff_of(request)
    return rule is None or staff.is_superuser or rule.tool in policy.editable_tools(staff)


def _wanted(want: Any) -> str:
    if isinstance(want, list):
        return " or ".join(map(_wanted, want))
    if isinstance(want, dict):
        words = {"min": "at least", "max": "at most"}
        return " and ".join(f"{words.get(key, key)} {bound}" for key, bound in want.items())
    return str(want).lower() if isinstance(want, bool) else str(want)
