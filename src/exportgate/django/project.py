"""What commands and worker processes load. They find Django by DJANGO_SETTINGS_MODULE."""

import django
from django.apps import apps

if not apps.ready:
    django.setup()

from exportgate.django.application import project_gate

gate = project_gate()
