from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST


@csrf_exempt
@require_POST
def events(request: HttpRequest) -> HttpResponse:
    if not (settings.SLACK_BOT_TOKEN and settings.SLACK_SIGNING_SECRET):
        return JsonResponse({"error": "Slack is not set up."}, status=404)
    from support.slack import listeners  # Bolt is an extra.

    return listeners.respond(request)
