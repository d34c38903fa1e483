from django.urls import re_path

from exportgate.django.views import gate, health

app_name = "exportgate"
urlpatterns = [
    re_path("^(?P<path>healthz|readyz)$", health),
    re_path("^(?P<path>.*)$", gate, name="gate"),
]
