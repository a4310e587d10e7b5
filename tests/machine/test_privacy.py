import pytest

from crunchmark.machine.privacy import scrub


@pytest.fixture
def named(monkeypatch):
    def name(user, host):
        monkeypatch.setenv("HOME", f"/home/{user}")
        monkeypatch.setattr("getpass.getuser", lambda: user)
        monkeypatch.setattr("platform.node", lambda: host)

    return name


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ('File "/home/ann/x.py", in /home/ann.', 'File "~/x.py", in ~.'),
        ("/home/anne/x planned by ann", "/home/anne/x planned by ann"),
        ("/scratch/ann/run /tmp/pytest-of-ann/0", "/scratch/<user>/run /tmp/pytest-of-<user>/0"),
        ("../ann/x ~ann/x", "../<user>/x ~<user>/x"),
        (r"C:\Users\ann\x", r"C:\Users\<user>\x"),
        ("ann@rig-7: rig-7.lab.example is not rig-77", "<user>@<host>: <host> is not rig-77"),
        ("GPU-1b2c3d4e-0000-1111-AAAA-0123456789ab lost", "GPU-<uuid> lost"),
    ],
)
def test_names_go(named, text, scrubbed):
    named("ann", "rig-7.lab.example")
    assert scrub(text) == scrubbed


@pytest.mark.parametrize("host", ["build", "gpu0"])
def test_names_that_are_also_words_go_only_where_a_name_would_stand(named, host):
    named("dev", host)
    ordinary = f"{host}: the {host} failed on a dev kit: /dev/dri, /opt/{host}/x"
    assert scrub(ordinary) == ordinary
    assert scrub(f"dev@{host} tcp://{host}/ {host}:8786 host {host}") == (
        "<user>@<host> tcp://<host>/ <host>:8786 host <host>"
    )


def test_a_home_at_the_root_leaves_paths_alone(named, monkeypatch):
    named("ann", "localhost")
    monkeypatch.setenv("HOME", "/")
    assert scrub("/usr/lib on localhost") == "/usr/lib on localhost"
