"""`status --prometheus`: the same facts, in the text format of Prometheus."""

from collections.abc import Iterator, Sequence
from datetime import timezone

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from a2a_db.checks.findings import Level
from a2a_db.commands.overview import Agent
from a2a_db.commands.status import Status
from a2a_db.names import Phase

# The help and the labels of each metric. All also have the labels `schema` and `agent`.
METRICS = {
    "up": ("Whether the agent's tables could be read.", ()),
    "phase": ("1 for the phase that the agent is in, and 0 for the others.", ("phase",)),
    "phase_since_timestamp_seconds": ("When the agent entered its phase.", ()),
    "rows": ("Rows by the format of their label.", ("table", "format")),
    "rows_by_ownership": ("Rows that have an owner, and rows that have none.", ("table", "ownership")),
    "rows_last_written_by_v03": ("Rows whose last write was by a 0.3 instance.", ("table",)),
    "rows_estimated": ("Whether the counts of rows are scaled up from a sample.", ("table",)),
    "instances": ("Processes whose rolling stores were seen in the last five minutes.", ("sdk_version", "format")),
    "originals": ("Saved originals, quarantined rows included.", ()),
    "quarantined_rows": ("Rows that exist only among the saved originals.", ()),
    "job_done_rows": ("Rows that an unfinished run has done.", ("command",)),
    "job_planned_rows": ("Rows that an unfinished run has to do in all.", ("command",)),
    "job_idle_seconds": ("Seconds since the last batch of an unfinished run.", ("command",)),
    "findings": ("The number of findings of each level.", ("level",)),
    "finding": ("1 for each finding that is present.", ("level", "code")),
}


def render(agents: Sequence[Agent]) -> str:
    registry = CollectorRegistry()
    gauges = {
        name: Gauge(name, text, ("schema", "agent", *labels), namespace="a2a_db", registry=registry)
        for name, (text, labels) in METRICS.items()
    }
    for agent in agents:
        samples = [("up", (), agent.status is not None), *(_samples(agent.status) if agent.status else ())]
        for name, labels, value in samples:
            gauges[name].labels(agent.schema or "", agent.tasks_table, *labels).set(value)
    return generate_latest(registry).decode()


def _samples(status: Status) -> Iterator[tuple[str, tuple[str, ...], float]]:
    for phase in (None, *Phase):
        yield "phase", (phase.value if phase else "not-expanded",), status.phase is phase
    if status.phase_since:
        yield "phase_since_timestamp_seconds", (), status.phase_since.replace(tzinfo=timezone.utc).timestamp()
    for table, counts in status.tables.items():
        yield "rows", (table, "0.3"), counts.v03
        yield "rows", (table, "1.0"), counts.v10
        yield "rows_by_ownership", (table, "owned"), counts.rows - counts.unowned
        yield "rows_by_ownership", (table, "unowned"), counts.unowned
        yield "rows_last_written_by_v03", (table,), counts.written_by_v03
        yield "rows_estimated", (table,), counts.estimated
    for kind, count in status.fleet.items():
        yield "instances", kind, count
    yield "originals", (), status.originals
    yield "quarantined_rows", (), status.quarantined
    for job in status.unfinished:
        yield "job_done_rows", (job.job,), job.done_rows
        yield "job_planned_rows", (job.job,), job.planned_rows
        yield "job_idle_seconds", (job.job,), job.seconds_ago
    for level in Level:
        yield "findings", (level.value,), sum(finding.level is level for finding in status.findings)
    for finding in status.findings:
        yield "finding", (finding.level.value, finding.code), 1
