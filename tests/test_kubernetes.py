"""The example manifests fit Kubernetes' own schema, each other and docs/operations.md."""

from pathlib import Path

import kubernetes_validate
import pytest
import yaml

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLES = DOCS / "examples" / "kubernetes"
OLDEST = "1.31"
MANIFESTS = sorted(path.name for path in EXAMPLES.glob("*.yaml"))


def manifest(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


def pod(name):
    return manifest(name)["spec"]["template"]["spec"]


@pytest.mark.parametrize("version", [OLDEST, kubernetes_validate.latest_version()])
@pytest.mark.parametrize("name", MANIFESTS)
def test_manifest_fits_the_schema(name, version):
    checked_against = kubernetes_validate.validate(manifest(name), version, strict=True)
    assert version.startswith(checked_against)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("parallelism: 4", "parallelism: four", "four"),
        ("podFailurePolicy:", "podFailurPolicy:", "podFailurPolicy"),
        ("operator: In, ", "", "operator"),
        ('--workers, "1"', "--workers, 1", "string"),
    ],
)
def test_broken_manifest_fails(right, wrong, complaint):
    broken = yaml.safe_load((EXAMPLES / "contract-job.yaml").read_text().replace(right, wrong))
    with pytest.raises(kubernetes_validate.ValidationError) as refusal:
        kubernetes_validate.validate(broken, OLDEST, strict=True)
    assert complaint in refusal.value.message


@pytest.mark.parametrize("name", ["expand-job.yaml", "contract-job.yaml"])
def test_job_does_not_retry_a_verdict(name):
    rules = manifest(name)["spec"]["podFailurePolicy"]["rules"]
    (codes,) = [rule["onExitCodes"] for rule in rules if rule["action"] == "FailJob"]
    assert (codes["operator"], codes["values"]) == ("In", [2, 3, 4])
    # The API server demands both, but the schema cannot express them.
    assert pod(name)["restartPolicy"] == "Never"
    assert codes["containerName"] == pod(name)["containers"][0]["name"]


def test_contract_asks_every_agent_pod():
    service, template = manifest("headless-service.yaml"), manifest("deployment.yaml")["spec"]["template"]
    assert service["spec"]["clusterIP"] == "None"
    assert service["spec"]["selector"] == template["metadata"]["labels"]
    # A headless Service maps no ports: the client needs the container's.
    port = template["spec"]["containers"][0]["ports"][0]["containerPort"]
    command = pod("contract-job.yaml")["containers"][0]["command"]
    assert command[command.index("--agent") + 1] == f"http://{service['metadata']['name']}:{port}"


def test_page_shows_the_manifests_commands():
    page = (DOCS / "operations.md").read_text()
    containers = [
        *pod("expand-job.yaml")["containers"],
        *pod("deployment.yaml")["initContainers"],
        *pod("contract-job.yaml")["containers"],
    ]
    for container in containers:
        assert f"`{' '.join(container['command'])}`" in page
