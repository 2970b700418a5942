"""What the bundles of docs/fleet.md speak of."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/fleet.md"
CUSTOMERS = Path("/srv/customer-data/list")
AGENT = Path("/srv/tools/claude")


def bundles():
    return re.findall(r"```yaml\n(# bundle.yaml\n.*?)```", MANUAL.read_text(), re.S)
