from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = (
        migrations.CreateModel(
            name="Console",
            fields=[("id", models.AutoField(auto_created=True, primary_key=True, serialize=False))],
            options={
                "managed": False,
                "verbose_name": "console",
                "verbose_name_plural": "console",
                "default_permissions": (),
                "permissions": (
                    ("grants", "Can choose the fields that groups may export"),
                    ("approve", "Can approve exports"),
                    ("inquire", "Can trace leaks"),
                    ("audit", "Can read the audit log of exports"),
                    ("respond", "Can close risk signals and suspend exports"),
                ),
            },
        ),
    )
