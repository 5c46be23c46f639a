"""An invited member's token expires, and is renewed."""

import shlex
import time
from datetime import datetime

from kit import make_wheel
from served import wait_until
from test_access import invitation, newcomer


def test_a_members_token_expires_and_is_renewed(storage, served, tfget, tmp_path):
    def renew(*arguments, **more):
        return tfget("registry", "token", "renew", served.folder, *arguments, **more)

    alice, wheel = newcomer(tmp_path, "alice"), make_wheel(tmp_path, "demo")
    expires = alice(*invitation(served, "alice"), "--json").json["expires"]
    assert round((datetime.fromisoformat(expires).timestamp() - time.time()) / 86400) == 90
    assert "expires" not in alice("publish", wheel).err
    renew("alice", "--expires", "3d")
    assert "token renew" in alice("publish", wheel).err

    renew("alice", "--expires", "1s")
    wait_until(lambda: alice("publish", wheel, code=None).code == 6, "the expiry")
    advice = shlex.split(alice("publish", wheel, code=6).err.split("`")[1])
    tfget(*[served.folder if word == "DIR" else word for word in advice[1:]])
    assert alice("publish", make_wheel(tmp_path, "next"), "--json").json["publisher"] == "alice"

    assert "already passed" in renew("alice", "--expires", "2001-01-01", code=2).err
    assert "no token" in renew("bob", code=2).err
    tfget("registry", "token", "revoke", served.folder, "alice")
    assert "was revoked" in renew("alice", code=2).err


def test_an_invitation_to_plain_http_names_the_host_as_trusted(served):
    line = invitation(served, "alice", "--url", "http://builds.example:8470")
    assert line[-2:] == ["--trusted-host", "builds.example:8470"]
    assert "--trusted-host" not in invitation(served, "alice", "--url", "https://builds.example")
