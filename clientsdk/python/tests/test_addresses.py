"""The cases that all SDKs share. clientsdk/testdata/README.md has the formats."""

import json
import re

import pytest
from conftest import TESTDATA

import lockbroker
from lockbroker._address import Address, parse_list
from lockbroker._ranking import Rank, key_of

ADDRESSES = json.loads((TESTDATA / "addresses.json").read_text())
RANKING = json.loads((TESTDATA / "ranking.json").read_text())


def rank_of(text):
    return Rank(*parse_list(text))


@pytest.mark.parametrize("case", ADDRESSES["one"])
def test_one_address(case):
    (address,) = parse_list(case["text"])
    assert (str(address), address.is_local) == (case["clean"], case["local"])


@pytest.mark.parametrize("case", ADDRESSES["lists"])
def test_lists_as_people_type_them(case):
    assert list(map(str, parse_list(case["text"]))) == case["clean"]


@pytest.mark.parametrize("case", ADDRESSES["errors"])
def test_a_bad_address_names_the_cause(case):
    with pytest.raises(lockbroker.InvalidError, match=re.escape(case["message"])):
        lockbroker.Client(case["text"])


@pytest.mark.parametrize("case", RANKING["scores"])
def test_score(case):
    assert rank_of(case["broker"]).score(key_of(case["name"])) == case["score"]


@pytest.mark.parametrize("case", RANKING["rankings"])
def test_ranking(case):
    key = key_of(lockbroker.Client().lock(case["names"])._request.smallest_name)
    ranked = sorted(set(case["ranked"]), key=lambda text: rank_of(text).place(key))
    assert ranked == case["ranked"]


@pytest.mark.parametrize("case", RANKING["resolved"])
def test_resolved_form(case):
    assert Rank(Address(case["ip"], case["port"])).text == case["broker"]
