from django.db import models


class Tag(models.Model):
    name = models.CharField(max_length=30)


class Thing(models.Model):
    id = models.UUIDField(primary_key=True)
    title = models.CharField(max_length=50, db_column="the title")
    region = models.CharField(max_length=10)
    tags = models.ManyToManyField(Tag)


class Parcel(Thing):
    sent_on = models.DateField(null=True)
    weight = models.FloatField()
    is_fragile = models.BooleanField("fragile", null=True)
    size = models.IntegerField(choices=[(1, "Small"), (2, "Large")])
    took = models.DurationField()
    details = models.JSONField()
    inside = models.ForeignKey("self", models.SET_NULL, null=True)
