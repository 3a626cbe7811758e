"""Where a request goes: to the link's own host, through the user's proxy or not at all."""

import pytest
from device.mock_collector import survey

import deniable as dn
from deniable.device.link import parse_link

SALES = {"job": "Sales"}
FAR = "http://collector.invalid/s/work"


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_a_proxy_is_used(mock, device, monkeypatch, variable):
    monkeypatch.setenv(variable, f"127.0.0.1:{mock.server_port}")
    assert device(FAR).submit(SALES).status == "sent"
    assert mock.requests[0][0].startswith("GET http://collector.invalid/v1/surveys/work ")


def test_a_proxy_that_cannot_be_used_is_not_bypassed(mock, device, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://ann:secret@127.0.0.1:{mock.server_port}")
    receipt = device(FAR, survey=survey()).submit(SALES)
    assert (receipt.status, mock.requests) == ("queued", [])
    assert "proxy" in receipt.reason
    assert "secret" not in receipt.reason
    assert device().submit(SALES).status == "sent"  # This computer needs no proxy.


def test_a_host_name_is_never_turned_into_another():
    assert parse_link("https://BÜCHER.example/s/work").origin == "https://xn--bcher-kva.example"
    assert parse_link("http://[::1]:8000/a b/s/work").survey_url == (
        "http://[::1]:8000/a%20b/v1/surveys/work"
    )
    with pytest.raises(dn.DeniableError, match="ASCII form"):
        parse_link("https://faß.example/s/work")


@pytest.mark.parametrize("host", ["x[::1]y", "[v1.a.example]", "a\x1b.test", "a\n.test", "a b"])
def test_a_malformed_host_is_refused(host):
    with pytest.raises(dn.DeniableError, match="The link must be"):
        parse_link(f"https://{host}/s/work")
