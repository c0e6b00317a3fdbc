"""No caller stops another, on a real `dcs serve`. `./run bench api` has the times."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from dcsuite.api import admission
from dcsuite.core import seats, serving
from dcsuite.core.database import db
from dcsuite.core.errors import Unavailable
from dcsuite.core.sharing import Shared
from dcsuite.identity import providers
from dcsuite_lab.client import Client
from support.site import wait_until
from support.world import person


@pytest.fixture
def connect(site):
    with ExitStack() as opened:

        def connect(beginning):
            connection = opened.enter_context(socket.create_connection(("127.0.0.1", urlsplit(site.api.url).port), 120))
            connection.sendall(beginning.encode())
            return connection

        yield connect


def half_a_body(token):
    return f"POST /v1/tokens HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: 99\r\n\r\n{{"


def test_connections_that_stall_hold_up_nobody(site, connect):
    staller = person(site, "staller")
    never_hangs_up = "GET /healthz HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
    for beginning in ("", "GET /v1/whoami HTTP/1.1\r\nHo", half_a_body(staller.token), never_hangs_up):
        for _ in range(admission.MAX_OPEN_REQUESTS):
            connect(beginning)

    def is_at_the_limit():
        connect(half_a_body(staller.token))  # since the question below may have taken the place of one
        return staller.send("GET", "/v1/whoami").status_code == 429

    wait_until(is_at_the_limit)
    assert site.api.post("/v1/orgs", {"name": "meanwhile"})["name"] == "meanwhile"


def test_when_too_many_heads_are_awaited_the_oldest_are_cut_off(site, connect):
    oldest = connect("GET /healthz HT")
    site.api.get("/readyz")
    for _ in range(serving.THREADS // 2):
        connect("GET /healthz HT")
    oldest.settimeout(serving.HEAD_SECONDS / 2)
    assert oldest.recv(1) == b""
    assert site.api.get("/readyz")


def test_whoever_is_refused_in_the_middle_of_a_body_is_not_left_sending(site, connect):
    head = f"POST /v1/clusters HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.api.token}\r\n"
    body = bytes(17 << 20)
    for _ in range(100):  # it depends on how full the kernel's buffers happen to be
        with connect(f"{head}Content-Length: {len(body)}\r\n\r\n") as connection:
            connection.settimeout(30)
            with pytest.raises(ConnectionError):
                connection.sendall(body)


def test_a_token_with_as_many_groups_as_entra_lists_is_accepted(site):
    groups = [f"{number:08x}-0000-0000-0000-000000000000" for number in range(200)]
    site.api.post("/v1/grants", {"group": groups[-1], "role": "read_only"})
    token = site.control_plane.provider.signed("of-many", groups=groups)
    assert Client(site.api.url, token).get("/v1/whoami")["effective_grants"][0]["role"] == "read_only"


def test_a_body_is_refused_without_the_write_lock_and_by_its_length_first(site):
    dry = "/v1/clusters?dry_run=true"
    with db.atomic():  # the server would wait for this
        assert site.refusal("POST", dry, {"name": "c", "node_groups": [{}] * 33}) == (
            "node_groups: Length must be between 1 and 32."
        )
        assert (
            site.refusal("POST", dry, {"name": "c", "node_groups": [{}] * 200_000})
            == "body: has more than 50000 values"
        )


def test_whoever_waits_for_something_outside_gives_their_seat_up(site):
    inside = threading.Barrier(seats.SEATS + 2, timeout=120)

    def wait_outside(_):
        seats.sit_down("the same caller")
        with seats.standing_aside():
            inside.wait()
        seats.leave()

    with ThreadPoolExecutor(inside.parties) as pool:
        assert len(list(pool.map(wait_outside, range(inside.parties)))) == inside.parties


def test_callers_share_one_question_and_its_failure(site):
    shared, may_end, asked = Shared(), threading.Event(), []

    def ask():
        asked.append(1)
        may_end.wait(120)
        raise Unavailable("it hangs")

    answers = [shared.begin("bmc", ask) for _ in range(10)]
    may_end.set()
    assert ({str(answer.exception(120)) for answer in answers}, asked) == ({"it hangs"}, [1])
    assert shared.ask("bmc", lambda: "anew") == "anew"


def test_old_keys_serve_while_the_provider_hangs_and_are_replaced_when_it_is_back(site):
    provider = site.control_plane.provider
    known = providers.published(provider.issuer)
    old = providers._published[provider.issuer] = replace(known, read_at=known.read_at - providers.KEPT_SECONDS)
    provider.is_answering.clear()
    try:
        assert [providers.published(provider.issuer) for _ in range(20)] == [old] * 20
    finally:
        provider.is_answering.set()
    wait_until(lambda: providers.published(provider.issuer) is not old)
