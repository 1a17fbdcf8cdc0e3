"""Each recipe of the cookbook gives the table that it prints."""

import re
from pathlib import Path

import pytest

from yamaa.api.doc_examples import parse_examples

PAGE = (Path(__file__).parents[1] / "docs" / "cookbook.md").read_text(encoding="utf-8")
RECIPES = list(parse_examples(PAGE))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.title)
def test_recipe_gives_its_table(recipe):
    assert recipe.find_difference() is None


def test_each_heading_has_one_recipe():
    assert [recipe.title for recipe in RECIPES] == re.findall(r"(?m)^### (.*)", PAGE)
