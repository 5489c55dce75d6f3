"""An entry of a submenu is seen only in the files where the submenu itself is."""

import json
import re
from pathlib import Path

import pytest

MANIFEST = Path(__file__).parents[2] / "editors/vscode/package.json"


@pytest.mark.parametrize("language", ["python", "javascript", "typescript", "java", "kotlin", "go", "rust"])
def test_the_model_menu_is_offered_in_every_language_that_it_serves(language):
    menus = json.loads(MANIFEST.read_bytes())["contributes"]["menus"]
    (when,) = (
        entry["when"] for entries in menus.values() for entry in entries if entry.get("submenu") == "testcarve.ai"
    )
    (languages,) = re.findall(r"resourceLangId =~ /(.+?)/", when)
    assert re.search(languages, language)
