from django.db import models


class Console(models.Model):
    """It has no table. It gives the engine's permissions, and the console, a place in the admin."""

    class Meta:
        managed = False
        verbose_name = "console"
        verbose_name_plural = "console"
        default_permissions = ()
        permissions = (
            ("grants", "Can choose the fields that groups may export"),
            ("approve", "Can approve exports"),
            ("inquire", "Can trace leaks"),
            ("audit", "Can read the audit log of exports"),
            ("respond", "Can close risk signals and suspend exports"),
        )
