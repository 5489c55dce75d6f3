"""A Django project whose manage.py is not at the root, with sessions, forms, signals, mail and an API."""

FILES = {
    "README.md": "A forum.",
    "tools/manage.py": "print('not django')",
    "site/manage.py": """
        import os, sys
        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
            from django.core.management import execute_from_command_line
            execute_from_command_line(sys.argv)
    """,
    "site/config/__init__.py": "",
    "site/config/settings.py": """
        import json, os
        SECRET_KEY = "only-for-this-example"
        DEBUG = True
        ALLOWED_HOSTS = ["127.0.0.1"]
        ROOT_URLCONF = "config.urls"
        LOGIN_URL = "/login/"
        LOGIN_REDIRECT_URL = "/"
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
        PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
        INSTALLED_APPS = [
            "django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "django.contrib.messages",
            "rest_framework", "rest_framework.authtoken", "forum",
        ]
        MIDDLEWARE = [
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ]
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../../outside/live.db"}}
        REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"]}
    """,
    "site/config/wsgi.py": """
        import os
        from django.core.wsgi import get_wsgi_application
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
        application = get_wsgi_application()
    """,
    "site/config/asgi.py": """
        import os
        from django.core.asgi import get_asgi_application
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
        application = get_asgi_application()
    """,
    "site/config/urls.py": """
        from django.contrib.auth.views import LoginView
        from django.urls import path
        from forum import api, views

        urlpatterns = [
            path("", views.Topics.as_view()),
            path("login/", LoginView.as_view()),
            path("topics/new/", views.new_topic),
            path("topics/<int:pk>/", views.topic),
            path("api/topics/", api.TopicViewSet.as_view({"get": "list"})),
            path("api/topics/<int:pk>/", api.TopicViewSet.as_view({"patch": "partial_update"})),
        ]
    """,
    "site/forum/__init__.py": "",
    "site/forum/text.py": """
        def teaser(body, length=12):
            return body if len(body) <= length else body[:length].rstrip() + "..."
    """,
    "site/forum/models.py": """
        from django.conf import settings
        from django.db import models
        from django.db.models.signals import post_save
        from django.dispatch import receiver

        from .text import teaser

        class Profile(models.Model):
            user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
            karma = models.IntegerField(default=0)

        @receiver(post_save, sender=settings.AUTH_USER_MODEL)
        def make_profile(instance, created, **_):
            if created:
                Profile.objects.create(user=instance)

        class Tag(models.Model):
            name = models.CharField(max_length=20)

        class Topic(models.Model):
            author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
            title = models.CharField(max_length=80)
            body = models.TextField()
            hidden = models.BooleanField(default=False)
            created = models.DateTimeField(auto_now_add=True)
            tags = models.ManyToManyField(Tag, blank=True)

            def teaser(self):
                return teaser(self.body)
    """,
    "site/forum/views.py": """
        from django import forms
        from django.contrib import messages
        from django.contrib.auth.decorators import login_required
        from django.core.mail import send_mail
        from django.shortcuts import get_object_or_404, redirect, render
        from django.views.generic import ListView

        from .models import Topic

        class Topics(ListView):
            queryset = Topic.objects.filter(hidden=False).order_by("title")

        class TopicForm(forms.ModelForm):
            class Meta:
                model = Topic
                fields = ["title", "body", "tags"]

        @login_required
        def new_topic(request):
            form = TopicForm(request.POST or None)
            if not form.is_valid():
                return render(request, "forum/new.html", {"form": form})
            form.instance.author = request.user
            topic = form.save()
            request.user.profile.karma += 5
            request.user.profile.save()
            send_mail(f"New: {topic.title}", topic.body, "forum@example.com", ["staff@example.com"])
            messages.success(request, "Posted")
            return redirect(f"/topics/{topic.pk}/")

        def topic(request, pk):
            found = get_object_or_404(Topic, pk=pk)
            request.session["read"] = request.session.get("read", 0) + 1
            return render(request, "forum/topic.html", {"topic": found})
    """,
    "site/forum/api.py": """
        from rest_framework import permissions, serializers, viewsets

        from .models import Topic

        class TopicSerializer(serializers.ModelSerializer):
            class Meta:
                model = Topic
                fields = ["id", "author", "title"]

        class TopicViewSet(viewsets.ModelViewSet):
            queryset = Topic.objects.order_by("pk")
            serializer_class = TopicSerializer
            permission_classes = [permissions.IsAuthenticated]
    """,
    "site/forum/templates/forum/topic_list.html": """
        <!doctype html><h1>Topics</h1>
        <ul>{% for topic in object_list %}<li><a href="/topics/{{ topic.pk }}/">{{ topic.title }}</a>
        <p>{{ topic.teaser }}</p></li>{% endfor %}</ul>
    """,
    "site/forum/templates/forum/topic.html": """
        <!doctype html><h1>{{ topic.title }}</h1><p>{{ topic.body }}</p>
        {% for tag in topic.tags.all %}<span>{{ tag.name }}</span>{% endfor %}
    """,
    "site/forum/templates/forum/new.html": "<!doctype html><h1>New</h1><form>{% csrf_token %}{{ form }}</form>",
    "site/forum/templates/registration/login.html": "<!doctype html><h1>In</h1><form>{% csrf_token %}{{ form }}</form>",
}

PASSWORD, TOKEN = "correct-horse-battery-9", "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432"

SEEDING = f'''
    os.chdir("site")
    SEED = """
    from django.contrib.auth.models import User
    from rest_framework.authtoken.models import Token
    from forum.models import Tag, Topic
    ada = User.objects.create_user("ada", password="{PASSWORD}")
    Token.objects.create(user=ada, key="{TOKEN}")
    for title, hidden in ("Zebras", False), ("Secrets", True), ("Apples", False):
        Topic.objects.create(author=ada, title=title, body="All about the " + title, hidden=hidden)
    Topic.objects.first().tags.add(Tag.objects.create(name="wildlife"))
    """
    quiet = dict(check=True, stdout=subprocess.DEVNULL)
    subprocess.run([sys.executable, "manage.py", "makemigrations", "forum"], **quiet)
    subprocess.run([sys.executable, "manage.py", "migrate"], **quiet)
    subprocess.run([sys.executable, "manage.py", "shell", "-c", SEED], **quiet)
'''

CLICKS = f"""
        ada = Browser(port)
        ada("GET", "/")
        ada("GET", "/topics/1/")
        ada("GET", "/topics/new/", 302)
        ada("GET", "/login/")
        ada("POST", "/login/", 302, form={{"username": "ada", "password": "{PASSWORD}"}})
        ada("POST", "/topics/new/", 302, form={{"title": "Bees", "body": "Buzz", "tags": [1]}})
        print(*(cookie.value for cookie in ada.cookies.cookiejar))
        tool = Browser(port)
        tool("GET", "/api/topics/", 401)
        tool("PATCH", "/api/topics/3/", json={{"title": "Pears"}}, Authorization="Token {TOKEN}")
"""
