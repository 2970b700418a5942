"""The one container that `make test` runs. real_containers.py has the rest."""

import pytest

from harness import engines


@pytest.mark.timeout(900)
def test_a_container_is_held_and_a_privileged_one_refused(cleanup, shell, workspace, events):
    engine = engines.start_docker(cleanup)
    output = shell("""
        docker run --rm --name one -v $PWD:/w -w /w box sh -c 'cat README; cat .env || echo denied'
        docker run --privileged box true || echo refused
    """, "--name", "job", "-p", "docker", env=engine.variables, timeout=800)
    assert output.split() == ["readme", "denied", "refused"]
    assert events.wait_for(type="denial", sandbox="job", container="one", target=workspace / ".env")
    assert "Privileged" in events.wait_for(type="denial", sandbox="job", op="container")["message"]
