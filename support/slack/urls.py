from django.urls import path

from support.slack import views

urlpatterns = [path("events/", views.events)]
