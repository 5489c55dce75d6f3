"""Django and its ORM, in one file."""

import json

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import HttpRequest, JsonResponse
from django.urls import path
from pricing import DATABASE, quote

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE, "CONN_MAX_AGE": None}},
)
app = get_wsgi_application()


class Product(models.Model):
    name = models.TextField()
    cents = models.IntegerField()

    class Meta:
        app_label = "shop"
        db_table = "product"


def product(request: HttpRequest, number: int) -> JsonResponse:
    if (found := Product.objects.filter(pk=number).first()) is None:
        return JsonResponse({}, status=404)
    return JsonResponse(quote(found.name, found.cents, json.loads(request.body)["quantity"] if request.body else 1))


urlpatterns = [path("products/<int:number>", product)]
