"""The running cluster, as a test sees it."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from replay_assets_tests.cluster.machines import PATIENCE_SECONDS, Machine
from replay_assets_tests.services.postgres import Postgres


@dataclass
class Deployment:
    incidents: Path
    head: Machine
    workers: list[Machine]
    instance: dg.DagsterInstance
    postgres: Postgres
    broker_password: str

    def wait_for(self, what, condition):
        """Return the first true value of ``condition()``."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            if time.monotonic() > give_up:
                runs = [(run.tags.get("dagster/partition"), run.status.value) for run in self.instance.get_runs()]
                logs = "\n".join(f"{m.log}:\n{m.log.read_text()[-3000:]}" for m in (self.head, *self.workers))
                raise TimeoutError(f"Still waiting for {what}. Runs: {runs}\n{logs}")
            time.sleep(0.5)
        return value

    def runs_of(self, incident, tag):
        """The incident's runs that carry ``tag``, oldest first."""
        runs = self.instance.get_runs(dg.RunsFilter(tags={"dagster/partition": incident}), ascending=True)
        return [run for run in runs if tag in run.tags]

    def process_in_first_step(self, incident, tag):
        """Wait until such a run has begun a step, and return the ID of its process."""
        run = self.wait_for(f"a run of {incident}", lambda: self.runs_of(incident, tag))[0]
        self.wait_for("its first step", lambda: self.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_START))
        messages = "\n".join(event.message for event in self.instance.all_logs(run.run_id))
        return int(re.search(r"Started process for run \(pid: (\d+)\)", messages)[1])

    def wait_for_success(self, incident, tag):
        self.wait_for(f"{incident} to succeed", lambda: any(run.is_success for run in self.runs_of(incident, tag)))
