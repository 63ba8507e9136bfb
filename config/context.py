from django.conf import settings
from django.http import HttpRequest


def site(request: HttpRequest) -> dict[str, object]:
    return {
        "store_name": settings.SUPPORT_STORE_NAME,
        "model_name": settings.SUPPORT_MODEL,
        "model_is_builtin": settings.SUPPORT_MODEL == "builtin",
    }
