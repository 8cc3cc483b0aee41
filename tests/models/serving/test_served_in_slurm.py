"""A server in a job. Slurm's commands and the server are stand-ins; scripts/trials/serve.py has real ones."""

from nightloop.models.serving.servers import end_left_servers
from nightloop.store.workspace import Workspace

IN_SLURM = 'key_env = "STAND_IN_KEY"\n[providers.local.serve.slurm]\n'


def test_a_job_answers_a_run_and_is_cancelled_and_its_key_is_in_no_script_or_argument(
    served, slurm, monkeypatch
):
    monkeypatch.setenv("SOME_PASSWORD", "dummy-password")
    model = served(
        serve=IN_SLURM + 'gpus = 2\ndirectives = ["--qos=long"]\nprologue = ["export MODULE=cuda"]'
    )
    done = model.run()
    assert done.statuses == ["promoted"]
    assert "timed cells" not in done.stderr
    [start] = model.starts
    assert (model.alive, model.folders) == ([], [])
    script, arguments, cancelled = (
        (slurm / name).read_text(encoding="utf-8") for name in ("script", "arguments", "cancelled")
    )
    assert "#SBATCH --gres=gpu:2\n#SBATCH --qos=long\n" in script
    assert cancelled.split()[-1] == str(start["keeper"])
    variables = start["variables"]
    assert (variables["MODULE"], variables.get("SOME_PASSWORD")) == ("cuda", None)
    assert variables["STAND_IN_KEY"] not in script + arguments


def test_the_queue_has_a_limit_of_its_own(served, slurm):
    model = served(serve=f"ready_minutes = 0.001\n{IN_SLURM}queue_minutes = 0.01")
    model.toy.write("hold", "")
    assert "still in Slurm's queue after queue_minutes = 0.01" in model.run().json["detail"]
    assert (list((slurm / "jobs").iterdir()), model.folders) == ([], [])


def test_a_job_that_is_refused_or_fails_is_reported_in_its_own_words(served, slurm):
    model = served(serve=IN_SLURM + 'prologue = ["echo $STAND_IN_KEY no module named cuda; exit 1"]')
    assert model.run().json["detail"].endswith("[redacted] no module named cuda")
    model.toy.write("refuse", "invalid partition specified")
    assert "invalid partition specified" in model.run().json["detail"]
    assert model.folders == []


def test_a_job_whose_server_ignores_the_key_is_not_used(served, slurm):
    model = served("ignores-key", serve=IN_SLURM)
    assert "answers without its key" in model.run().json["detail"]
    assert (model.alive, model.lines("requests.jsonl")) == ([], [])


def test_a_job_that_could_not_be_cancelled_is_cancelled_later(served, slurm):
    model = served(serve=f"{IN_SLURM}queue_minutes = 0.005")
    model.toy.write("hold", "")
    (slurm / "down").touch()
    assert "scancel --name nightloop-model-" in model.run().stderr
    assert len(list((slurm / "jobs").iterdir())) == 1
    (slurm / "down").unlink()
    end_left_servers(Workspace(model.toy.root), print)
    assert (list((slurm / "jobs").iterdir()), model.folders) == ([], [])
