"""Azure OpenAI. `ai.model` names the deployment."""

from urllib.parse import parse_qs, urlsplit

from testcarve.ai.providers._chat import chat
from testcarve.ai.providers._protocol import About, Answer, Question

ABOUT = About("Azure OpenAI", None, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY")

_DATED_VERSION = "2024-10-21"


def ask(question: Question) -> Answer:
    """An address with a deployment or an `api-version` is a dated one, as the portal shows it. Any other is v1."""
    url = urlsplit(question.url)
    prefix, _, rest = url.path.partition("/openai")
    endpoint, version = f"{url.scheme}://{url.netloc}{prefix.rstrip('/')}", parse_qs(url.query).get("api-version")
    deployment = rest.partition("/deployments/")[2].partition("/")[0]
    if rest.startswith("/v1") or not (deployment or version):
        return chat(question, "OpenAI", base_url=f"{endpoint}/openai/v1/", api_key=question.key)
    return chat(
        question,
        "AzureOpenAI",
        azure_endpoint=endpoint,
        azure_deployment=deployment or question.model,
        api_version=version[0] if version else _DATED_VERSION,
        api_key=question.key,
    )
