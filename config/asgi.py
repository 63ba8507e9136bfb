import os
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from config.body_limit import BodyLimit

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application: Any = BodyLimit(get_asgi_application())
application = ProxyHeadersMiddleware(application, trusted_hosts=settings.TRUSTED_PROXIES)
