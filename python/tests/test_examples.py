"""The examples run as their README says."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(command, url, typed=""):
    settings = {**os.environ, "DIFFMEM_URL": url}
    return subprocess.run(
        command, env=settings, input=typed, text=True, capture_output=True, check=True
    ).stdout


def test_the_tour_recalls_a_chat_until_it_is_undone(serve):
    before, after = run([EXAMPLES / "tour.sh"], serve()).split("# Recall\n")[1].split("# Recall again")
    assert "orange kayak" in before
    assert "orange kayak" not in after


def test_the_agent_recalls_an_earlier_line(serve):
    typed = "My kayak is orange.\nWhat colour is my kayak?\n"
    assert "User: My kayak is orange." in run([sys.executable, EXAMPLES / "agent.py"], serve(), typed)
