from django.urls import re_path

from exportgate.django.views import gate

app_name = "exportgate"
urlpatterns = [re_path("^(?P<path>.*)$", gate, name="gate")]
