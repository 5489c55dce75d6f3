"""A small Django project with one of everything, and tests that Django's runner and pytest-django both run."""

PACKAGES = ("django==5.2.20", "pytest-django==4.14.0")

FILES = {
    "manage.py": """
        import os
        import sys

        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
            from django.core.management import execute_from_command_line

            execute_from_command_line(sys.argv)
    """,
    "config/__init__.py": "",
    "config/settings.py": """
        from pathlib import Path

        BASE_DIR = Path(__file__).resolve().parent.parent
        SECRET_KEY = "for tests"
        INSTALLED_APPS = ["shop"]
        MIDDLEWARE = ["shop.middleware.stamp"]
        ROOT_URLCONF = "config.urls"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "real.sqlite3"}}
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        TEMPLATES = [
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "DIRS": [BASE_DIR / "templates"],
                "APP_DIRS": True,
            }
        ]
        TAX_PERCENT = 20
    """,
    "config/urls.py": """
        from django.urls import path

        from shop import views

        urlpatterns = [
            path("", views.listing, name="listing"),
            path("about/", views.about, name="about"),
            path("<int:pk>/", views.Detail.as_view(), name="detail"),
        ]
    """,
    "templates/base.html": "<h1>Shop</h1>{% block body %}{% endblock %}",
    "shop/__init__.py": "",
    "shop/apps.py": """
        from django.apps import AppConfig


        class ShopConfig(AppConfig):
            name = "shop"

            def ready(self):
                from shop import signals  # noqa: F401
    """,
    "shop/prices.py": '''
        from django.conf import settings


        def with_tax(cents):
            """Rounds down."""
            return cents * (100 + settings.TAX_PERCENT) // 100


        def shown(cents):
            return f"${cents / 100:.2f}"
    ''',
    "shop/models.py": '''
        from django.db import models

        from shop.prices import with_tax


        class Product(models.Model):
            """Something for sale."""

            name = models.CharField(max_length=10)
            cents = models.IntegerField(default=100)

            class Meta:
                ordering = ["name"]

            def gross(self):
                """With tax."""
                return with_tax(self.cents)


        class Note(models.Model):
            text = models.TextField()
    ''',
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": """
        from django.db import migrations, models


        def welcome(apps, editor):
            apps.get_model("shop", "Note").objects.create(text="welcome")


        class Migration(migrations.Migration):
            operations = [
                migrations.CreateModel(
                    "Product",
                    [
                        ("id", models.AutoField(primary_key=True)),
                        ("name", models.CharField(max_length=10)),
                        ("cents", models.IntegerField(default=100)),
                    ],
                ),
                migrations.CreateModel(
                    "Note", [("id", models.AutoField(primary_key=True)), ("text", models.TextField())]
                ),
                migrations.RunPython(welcome),
            ]
    """,
    "shop/signals.py": """
        from django.db.models.signals import post_save
        from django.dispatch import receiver

        from shop.models import Note, Product


        @receiver(post_save, sender=Product)
        def announce(instance, raw, **_):
            if not raw:
                Note.objects.create(text=f"new: {instance.name}")
    """,
    "shop/forms.py": '''
        from django import forms

        from shop.models import Product


        class ProductForm(forms.ModelForm):
            """For the staff."""

            class Meta:
                model = Product
                fields = ["name", "cents"]

            def clean_name(self):
                return self.cleaned_data["name"].title()
    ''',
    "shop/middleware.py": """
        def stamp(respond):
            def stamped(request):
                response = respond(request)
                response["X-Shop"] = "open"
                return response

            return stamped
    """,
    "shop/views.py": '''
        from django.shortcuts import render
        from django.views.generic import DetailView

        from shop.models import Product


        def listing(request):
            """All products."""
            return render(request, "shop/listing.html", {"products": Product.objects.all()})


        def about(request):
            return render(request, "shop/about.html")


        class Detail(DetailView):
            """One product."""

            model = Product
    ''',
    "shop/templates/shop/listing.html": (
        '{% extends "base.html" %}{% block body %}{% for p in products %}{{ p.name }};{% endfor %}{% endblock %}'
    ),
    "shop/templates/shop/about.html": "{% load money %}{% since %} 1999",
    "shop/templates/shop/product_detail.html": "{% load money %}{{ product.name }} costs {{ product.gross|money }}",
    "shop/templatetags/__init__.py": "",
    "shop/templatetags/money.py": """
        from django import template

        from shop.prices import shown

        register = template.Library()


        @register.filter
        def money(cents):
            return shown(cents)


        @register.tag
        def since(parser, token):
            return template.base.TextNode("Since")
    """,
    "shop/fixtures/fruit.json": """
        [
            {"model": "shop.product", "pk": 1, "fields": {"name": "Pear", "cents": 200}},
            {"model": "shop.product", "pk": 2, "fields": {"name": "Apple", "cents": 100}}
        ]
    """,
    "shop/management/commands/stock.py": """
        from django.core.management.base import BaseCommand

        from shop.models import Product


        class Command(BaseCommand):
            def handle(self, **_):
                self.stdout.write(f"{Product.objects.count()} in stock")
    """,
    "shop/tests/__init__.py": "",
    "shop/tests/test_database.py": """
        from io import StringIO

        from django.core.management import call_command
        from django.test import TestCase, TransactionTestCase, tag

        from shop.models import Note, Product


        class Committed(TransactionTestCase):
            def test_a_saves(self):
                Product.objects.create(name="Fig")
                self.assertEqual(Product.objects.count(), 1)

            def test_b_starts_empty(self):
                self.assertEqual(Note.objects.count(), 0)


        class Models(TestCase):
            @classmethod
            def setUpTestData(cls):
                cls.plum = Product.objects.create(name="Plum")

            def test_gross(self):
                self.assertEqual(self.plum.gross(), 120)

            def test_signal(self):
                self.assertEqual(Note.objects.last().text, "new: Plum")


        class Setup(TestCase):
            def test_migrated_rows(self):
                self.assertEqual(Note.objects.get().text, "welcome")

            @tag("command")
            def test_command(self):
                call_command("stock", stdout=(out := StringIO()))
                self.assertEqual(out.getvalue().strip(), "0 in stock")
    """,
    "shop/tests/test_plain.py": """
        from django.test import SimpleTestCase

        from shop.forms import ProductForm
        from shop.prices import shown, with_tax


        class Prices(SimpleTestCase):
            def test_tax(self):
                self.assertEqual(with_tax(10), 12)

            def test_shown(self):
                self.assertEqual(shown(150), "$1.50")


        class Forms(SimpleTestCase):
            def test_title(self):
                form = ProductForm({"name": "kiwi", "cents": 1})
                self.assertTrue(form.is_valid())
                self.assertEqual(form.cleaned_data["name"], "Kiwi")

            def test_too_long(self):
                self.assertFalse(ProductForm({"name": "pomegranate", "cents": 1}).is_valid())
    """,
    "shop/tests/test_views.py": """
        from django.test import SimpleTestCase, TestCase


        class About(SimpleTestCase):
            def test_header(self):
                self.assertEqual(self.client.get("/about/")["X-Shop"], "open")

            def test_text(self):
                self.assertContains(self.client.get("/about/"), "Since 1999")


        class Pages(TestCase):
            fixtures = ["fruit"]

            def test_detail(self):
                self.assertContains(self.client.get("/1/"), "Pear costs $2.40")

            def test_heading(self):
                self.assertContains(self.client.get("/"), "<h1>Shop</h1>")

            def test_order(self):
                self.assertContains(self.client.get("/"), "Apple;Pear;")
    """,
}

FOR_PYTEST = {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = config.settings\n"}

_DELETING = """
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [migrations.RunSQL("DELETE FROM shop_note")]
"""

# Each fails a test. With no old text, the file is new.
BREAKS = {
    "function": ("shop/prices.py", ":.2f", ":.1f"),
    "model method": ("shop/models.py", "with_tax(self.cents)", "self.cents"),
    "model field": ("shop/models.py", "max_length=10", "max_length=20"),
    "model options": ("shop/models.py", '["name"]', '["-name"]'),
    "data migration": ("shop/migrations/0001_initial.py", '"welcome"', '"hello"'),
    "new migration": ("shop/migrations/0002_clear.py", "", _DELETING),
    "view": ("shop/views.py", "objects.all()", "objects.none()"),
    "view class": ("shop/views.py", "    model = Product", "    model = Product\n    context_object_name = 'it'"),
    "url": ("config/urls.py", '"about/"', '"us/"'),
    "template": ("shop/templates/shop/about.html", "1999", "2001"),
    "base template": ("templates/base.html", "Shop", "Store"),
    "overriding template": ("templates/shop/about.html", "", "Closed"),
    "template filter": ("shop/templatetags/money.py", "return shown(cents)", "return cents"),
    "template tag": ("shop/templatetags/money.py", '"Since"', '"From"'),
    "form method": ("shop/forms.py", ".title()", ".upper()"),
    "form fields": ("shop/forms.py", '["name", "cents"]', '["cents"]'),
    "signal": ("shop/signals.py", "new: ", "added: "),
    "signal's sender": ("shop/signals.py", "post_save, sender=Product", "post_save, sender=int"),
    "signals not loaded": ("shop/apps.py", "from shop import signals", "pass"),
    "setting": ("config/settings.py", "= 20", "= 50"),
    "middleware": ("shop/middleware.py", '"open"', '"shut"'),
    "middleware setting": ("config/settings.py", '["shop.middleware.stamp"]', "[]"),
    "fixture": ("shop/fixtures/fruit.json", "200", "300"),
    "command": ("shop/management/commands/stock.py", "in stock", "left"),
}

HARMLESS = (
    ("shop/models.py", "Something for sale.", "A thing."),
    ("shop/models.py", "With tax.", "Tax included."),
    ("shop/prices.py", "Rounds down.", "Never rounds up."),
    ("shop/forms.py", "For the staff.", "For us."),
    ("shop/views.py", "All products.", "Everything."),
    ("shop/views.py", "One product.", "A single one."),
    ("config/settings.py", "= 20", "= 20  # by law"),
    ("config/urls.py", "urlpatterns", "# Public.\nurlpatterns"),
    ("shop/migrations/0001_initial.py", "def welcome", "# Seeds.\ndef welcome"),
    ("manage.py", "import os", "# Django's.\nimport os"),
)
