"""Signing in by an emailed link or a shop's token, and choosing a password by a reset link."""

from urllib.parse import urlencode

from django import forms
from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from accounts import links
from support.services import passwords, sign_in
from support.services.errors import Invalid, NotFound, ServiceError
from support.tools.it.passwords import password_named

_PAGE = "registration/link.html"
_form_page = require_http_methods(["GET", "HEAD", "POST"])


class AddressForm(forms.Form):
    email = forms.EmailField(
        label="Email address", widget=forms.EmailInput({"autocomplete": "email", "autofocus": True})
    )


def _next(request: HttpRequest) -> str:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours and len(wanted) < 200 else "/"


@_form_page
@never_cache
def ask_for_link(request: HttpRequest) -> HttpResponse:
    form = AddressForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        query = "" if _next(request) == "/" else urlencode({"next": _next(request)})
        sign_in.send_link(form.cleaned_data["email"], query=query)
    return render(request, _PAGE, {"form": form, "is_sent": form.is_valid()})


@_form_page
@never_cache
def use_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    try:
        if request.method != "POST":
            return render(request, _PAGE, {"owner": sign_in.owner_of_link(user_id, token)})
        login(request, sign_in.spend_link(user_id, token), backend=links.BACKEND)
    except NotFound as refusal:
        if request.user.pk != user_id:
            return render(request, _PAGE, {"refusal": refusal}, status=404)
    return redirect(_next(request))


@require_GET
@never_cache
def from_shop(request: HttpRequest) -> HttpResponse:
    try:
        user = sign_in.spend_shop_token(request.GET.get("token", ""))
    except ServiceError as refusal:
        return render(request, _PAGE, {"refusal": refusal}, status=400)
    except OperationalError:
        return render(request, _PAGE, {"refusal": "We are busy. Try again shortly."}, status=503)
    login(request, user, backend=links.BACKEND)
    return redirect(_next(request))


@_form_page
@never_cache
def choose_password(request: HttpRequest, token: str) -> HttpResponse:
    page = "registration/choose_password.html"
    try:
        link = passwords.find(token)
        form = SetPasswordForm(link.user, request.POST if request.method == "POST" else None)
        if form.is_valid():
            passwords.choose(token=token, password=form.cleaned_data["new_password1"])
    except NotFound as refusal:
        return render(request, page, {"refusal": refusal}, status=404)
    except Invalid as refusal:
        form.add_error(None, str(refusal))
    which = password_named(is_for_directory=link.is_for_directory)
    context = {"link": link, "form": form, "which": which, "is_changed": form.is_valid()}
    return render(request, page, context)
