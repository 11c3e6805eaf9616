"""A simulated sender and venue, which crash on request and leave an incident's evidence behind.

It uses only the standard library and none of the analysis, so the venue's own record can judge the reports.
"""

from replay_assets.simulation.incident import Incident, write_incident
from replay_assets.simulation.scenarios import DEFAULT_KIND, SCENARIOS, Scenario

__all__ = ["DEFAULT_KIND", "SCENARIOS", "Incident", "Scenario", "write_incident"]
