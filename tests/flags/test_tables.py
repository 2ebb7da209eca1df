"""The tables that the flags ship are what their scripts make of the libraries' data."""

import json
from zipfile import ZipFile

import pytest
from babel import Locale
from py3langid import classify

import cldr_tables
from qeserve.flags.identifier import load_identifier
from qeserve.flags.numbers.lexicon import TABLES


@pytest.mark.parametrize("name", ["en", "de_CH", "zh", "sw", "ha"])
def test_a_languages_table_is_up_to_date(name):
    with ZipFile(TABLES) as archive:
        shipped = json.loads(archive.read(f"{name}.json"))
    assert shipped == cldr_tables.table_of(Locale.parse(name))._asdict()


@pytest.mark.parametrize("code", ["de", "nl", "fi", "sw", "ru", "uk", "fa", "hi", "ja", "ko"])
def test_the_identifier_agrees_with_py3langid(code):
    locale = Locale(code)
    text = " ".join([*locale.days["format"]["wide"].values(), *locale.languages.values()])[:300]
    assert load_identifier().identify(text)[0] == classify(text)[0] == code


@pytest.mark.parametrize("text", ["", "a", "\ud800", "\0" * 9])
def test_any_text_gets_a_language(text):
    identifier = load_identifier()
    assert {identifier.guess(text), identifier.identify(text)[0]} <= identifier.languages
