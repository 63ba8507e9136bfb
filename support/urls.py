from django.urls import path

from support import views

urlpatterns = [
    path("", views.chat, name="chat"),
    path("help/<str:slug>/", views.article, name="article"),
    path("password/<slug:token>/", views.choose_password, name="choose_password"),
]
