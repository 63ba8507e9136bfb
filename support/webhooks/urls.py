from django.urls import path

from support.webhooks import shopify, stripe

urlpatterns = [
    path("stripe/", stripe.receive, name="stripe_webhook"),
    path("shopify/", shopify.receive, name="shopify_webhook"),
]
