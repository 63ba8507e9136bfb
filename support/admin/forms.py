"""What staff type. Services hold the rules; these only catch slips beside the field."""

from typing import Any

from django import forms
from django.core.validators import EMPTY_VALUES
from pydantic import BaseModel


def _paragraph(label: str, rows: int = 2, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, widget=forms.Textarea({"rows": rows}), **options)


class ConsoleForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""


class ApproveForm(ConsoleForm):
    note = _paragraph(
        "Private note",
        required=False,
        max_length=1000,
        help_text="Optional. Neither the person who asked nor the model sees it.",
    )

    def decision(self) -> dict[str, Any]:
        return {"approve": True, "note": self.cleaned_data["note"]}


class DeclineForm(ApproveForm):
    reason = _paragraph(
        "Reason", min_length=3, max_length=1000, help_text="The person who asked may see this."
    )
    field_order = ["reason", "note"]

    def decision(self) -> dict[str, Any]:
        return {**super().decision(), "approve": False, "reason": self.cleaned_data["reason"]}


class EditForm(ApproveForm):
    """A field for each argument of any tool. What is left alone goes back exactly as it was."""

    def __init__(
        self, *args: Any, arguments: type[BaseModel], current: dict[str, Any], **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self.current = current
        schema = arguments.model_json_schema()
        # The prefix keeps a tool's own `note` or `version` apart from ours.
        self.argument_of = {f"input.{name}": name for name in schema.get("properties", {})}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        for key, name in self.argument_of.items():
            self.fields[key] = _field_for(
                _variants(schema["properties"][name], schema.get("$defs")),
                label=name.replace("_", " ").capitalize(),
                initial=current.get(name),
                # To Django an empty list is missing, which would block an edit of anything else.
                required=name in required and current.get(name) not in EMPTY_VALUES,
            )
        self.order_fields([*self.argument_of, "note"])

    def decision(self) -> dict[str, Any]:
        changes = {
            name: self.cleaned_data[key]
            for key, name in self.argument_of.items()
            if key in self.changed_data
        }
        if not changes:
            return super().decision()
        edited = {**self.current, **changes}
        cleared = {name for name, value in changes.items() if value in (None, "")}
        return {**super().decision(), "input": {k: edited[k] for k in edited if k not in cleared}}


class _Text(forms.CharField):
    def has_changed(self, initial: Any, data: Any) -> bool:
        """A browser changes line ends, and a number comes back as text. Neither is an edit."""
        return str(self.to_python(initial)).splitlines() != str(self.to_python(data)).splitlines()


def _variants(schema: Any, definitions: Any) -> list[dict[str, Any]]:
    """The forms that a JSON schema allows a value to take, null aside."""
    match schema:
        case {"$ref": str(target)} if isinstance(definitions, dict):
            # Followed once, since a schema from outside can refer to itself, or to nothing.
            return _variants(definitions.get(target.rpartition("/")[2]), None)
        case {"anyOf": list(options)}:
            return [found for each in options for found in _variants(each, definitions)]
        case {"type": "null"}:
            return []
    return [schema if isinstance(schema, dict) else {}]


def _field_for(variants: list[dict[str, Any]], **options: Any) -> forms.Field:
    types = {str(variant.get("type")) for variant in variants}
    if types == {"boolean"}:
        return _choice({"True": True, "False": False}, **options)
    if variants and all(isinstance(variant.get("enum"), list) for variant in variants):
        return _choice({str(v): v for variant in variants for v in variant["enum"]}, **options)
    if types == {"integer"}:
        return forms.IntegerField(**options)
    if types == {"number"}:
        return forms.FloatField(**options)
    if types <= {"string", "number", "integer"}:
        # Numbers travel as text, so that money never passes through a float.
        text = "" if options["initial"] is None else str(options["initial"])
        widget = forms.Textarea({"rows": 3}) if len(text) > 40 or "\n" in text else None
        return _Text(widget=widget, **options)
    return forms.JSONField(widget=forms.Textarea({"rows": 3}), **options)


def _choice(values: dict[str, Any], **options: Any) -> forms.Field:
    if options["initial"] is not None:
        # Such as 1.0 for 1. Without it a browser would pick the first, and so make an edit.
        values = {**values, str(options["initial"]): options["initial"]}
    blank = [] if options["required"] else [("", "")]
    return forms.TypedChoiceField(
        choices=[*blank, *((text, text) for text in values)],
        coerce=lambda value: values[str(value)],
        empty_value=None,
        **options,
    )


class ReplyForm(ConsoleForm):
    text = _paragraph("Reply", rows=3)


class RefundRequestForm(ConsoleForm):
    order_id = forms.CharField(label="Order", widget=forms.TextInput({"list": "their-orders"}))
    amount = forms.CharField(
        widget=forms.TextInput({"inputmode": "decimal"}), help_text="In the order's currency."
    )
    reason = _paragraph("Reason", min_length=3)


class PaidForm(ConsoleForm):
    reference = forms.CharField(
        required=False, max_length=255, help_text="Optional. Your payment system's id for it."
    )
