"""A host with several addresses, all on loopback, of which some are dead."""

import socket
from contextlib import ExitStack

import pytest
from kit import compile_library

# To preload: `localhost` has the ADDRESSES, in that order, and each attempt is written to stderr.
RESOLVER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

int getaddrinfo(const char* host, const char* port, const struct addrinfo* hints,
                struct addrinfo** found) {
  if (strcmp(host, "localhost") != 0) return EAI_NONAME;
  struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  for (char *rest = strdupa(getenv("ADDRESSES")), *each; (each = strsep(&rest, " "));) {
    if (REAL(getaddrinfo)(each, port, &numeric, found) != 0) return EAI_FAIL;
    found = &(*found)->ai_next;
  }
  return 0;
}

int connect(int file, const struct sockaddr* address, socklen_t size) {
  char text[NI_MAXHOST];
  if (getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0) {
    fprintf(stderr, "trying %s\n", text);
  }
  return REAL(connect)(file, address, size);
}
"""


@pytest.fixture(scope="module")
def resolver(tmp_path_factory):
    return compile_library(tmp_path_factory.mktemp("resolver"), RESOLVER)


@pytest.fixture
def search(tfget, index, resolver):
    """Asks the index, which is at 127.0.0.1, and gives the addresses tried and the errors."""
    index.add("demo")
    host = tfget.host("host.json")
    url = index.simple.replace("127.0.0.1", "localhost")

    def at(*addresses, code=0, **env):
        env |= {"LD_PRELOAD": resolver, "ADDRESSES": " ".join(addresses), "PIP_RETRIES": "0"}
        done = tfget("search", "demo", "--host", host, "--index-url", url, env=env, code=code)
        assert ("py3-none-any" in done.out) == (code == 0)
        tried = [line.split()[1] for line in done.err.splitlines() if line.startswith("trying ")]
        return list(dict.fromkeys(tried)), done.err

    return at


@pytest.fixture
def dead(index):
    """Holds the index's port at an address, which then refuses or, if `silent`, never answers."""
    with ExitStack() as sockets:

        def hold(address, silent=False):
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            try:
                server = sockets.enter_context(socket.socket(family))
            except OSError:
                pytest.skip("this machine has no IPv6")
            server.bind((address, index.httpd.server_port))
            if silent:
                # Linux ignores those who knock while the queue is full.
                server.listen(0)
                sockets.enter_context(socket.socket(family)).connect(server.getsockname())
            return address

        yield hold


def test_a_silent_address_does_not_keep_the_others_waiting(search, dead):
    addresses = [dead("127.0.0.2", silent=True), dead("127.0.0.3"), "127.0.0.1"]
    assert search(*addresses)[0] == addresses


def test_the_families_take_turns(search, dead):
    six = [dead("::ffff:127.0.0.2", silent=True), dead("::ffff:127.0.0.3")]
    four = [dead("127.0.0.4"), "127.0.0.1"]
    assert search(*six, *four)[0] == [six[0], four[0], six[1], four[1]]


def test_when_no_address_will_do(search, dead):
    refusing = [dead("127.0.0.2"), dead("127.0.0.3")]
    tried, errors = search(*refusing, code=6)
    assert tried == refusing and "cannot connect to localhost" in errors and "refused" in errors
    _, errors = search(dead("127.0.0.4", silent=True), *refusing, code=6, PIP_TIMEOUT="1")
    assert "no answer came in 1 seconds" in errors
