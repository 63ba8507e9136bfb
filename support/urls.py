from django.urls import path

from support.views import chat, sign_in

urlpatterns = [
    path("", chat.chat, name="chat"),
    path("help/<str:slug>/", chat.article, name="article"),
    path("accounts/link/", sign_in.ask_for_link, name="ask_for_link"),
    path("accounts/link/<int:user_id>/<slug:token>/", sign_in.use_link, name="use_link"),
    path("accounts/shop/", sign_in.from_shop, name="from_shop"),
    path("password/<slug:token>/", sign_in.choose_password, name="choose_password"),
]
