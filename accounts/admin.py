"""People, roles and API tokens. Whoever edits these can become anyone, so only superusers do."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework.authtoken import admin as token_admin
from rest_framework.authtoken.models import TokenProxy

from accounts import roles
from accounts.models import User

admin.site.unregister([Group, TokenProxy])


class ForSuperusers(admin.ModelAdmin[Any]):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser


@admin.register(User)
class UserAdmin(ForSuperusers, auth_admin.UserAdmin[User]):
    list_display = ["username", "email", "first_name", "last_name", "role_names", "is_active"]
    list_filter = ["groups", "is_staff", "is_active"]
    show_full_result_count = False
    fieldsets = (
        *(auth_admin.UserAdmin.fieldsets or ())[:1],
        ("Personal info", {"fields": ("first_name", "last_name", "email", "recovery_email")}),
        *(auth_admin.UserAdmin.fieldsets or ())[2:],
    )
    add_fieldsets = (
        (None, {"fields": ("username", "email", "usable_password", "password1", "password2")}),
        ("Roles", {"fields": ("groups",)}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description="Roles")
    def role_names(self, user: User) -> str:
        return ", ".join(sorted(group.name for group in user.groups.all()))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        user = form.instance
        if not user.is_staff and user.groups.filter(name__in=roles.STAFF_GROUPS).exists():
            user.is_staff = True
            user.save(update_fields=["is_staff"])
            self.message_user(request, f"{user} has a staff role, so can now open the console.")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        if protected:
            history = "Their orders, conversations or decisions. Untick “Active” instead."
            return deleted, counts, set(), [history]
        return deleted, counts, lacking, protected


@admin.register(Group)
class GroupAdmin(ForSuperusers, auth_admin.GroupAdmin):
    """Rules name groups and migrate makes the shipped ones, so those keep their names."""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj and obj.name in roles.PERMISSIONS else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser and not (obj and obj.name in roles.PERMISSIONS)


@admin.register(TokenProxy)
class TokenAdmin(ForSuperusers, token_admin.TokenAdmin):
    """The key is in the message that follows adding a token. A token never changes hands."""

    list_display = ("user", "created")
    list_select_related = ["user"]
    autocomplete_fields = ["user"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
