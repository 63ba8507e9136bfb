from django.urls import path

from support.webhooks import stripe

urlpatterns = [path("stripe/", stripe.receive, name="stripe_webhook")]
