"""The jobs that make a plan, try it with one crew more and one fewer, and approve it."""

from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.site import Site
from app.core.storage import Storage
from app.planning import approval, inputs, plans
from app.planning.inputs import Inputs
from app.planning.models import PlanState
from app.planning.schemas import Comparison, PlanSummary
from ml.errors import InputError
from ml.planning.planner import plan
from ml.planning.problem import Schedule
from ml.planning.surveys import Survey, plan_surveys
from ml.reading.contents import Progress
from workers.work import Kinds, LongJob, SubprocessJob

COMPARISON_EFFORT = 0.5
ADDED_CREW_ID = 0


def _load_plan(db: Session, job: Job) -> Inputs | None:
    if (wanted := plans.of_job(db, job)) is None:
        return None
    wanted.state = PlanState.RUNNING
    return inputs.gather(db, wanted.first_day, wanted.last_day)


def solve(task: Inputs, storage: Storage, progress: Progress) -> tuple[Schedule, list[Survey]]:
    schedule = plan(task.problem, 1.0, progress)
    return schedule, plan_surveys(task.problem, schedule, task.requests)


def _save_plan(db: Session, job: Job, task: Inputs, result: tuple[Schedule, list[Survey]]) -> None:
    if wanted := plans.of_job(db, job):
        plans.store(db, wanted, task, *result)


def _give_up(db: Session, job: Job, message: str) -> None:
    if wanted := plans.of_job(db, job):
        wanted.state, wanted.message = PlanState.FAILED, message


@dataclass(frozen=True)
class CrewComparison:
    inputs: Inputs
    crew_id: int
    crew: str


def _load_comparison(db: Session, job: Job) -> CrewComparison | None:
    if (wanted := plans.of_job(db, job)) is None:
        return None
    gathered = inputs.gather(db, wanted.first_day, wanted.last_day)
    return CrewComparison(gathered, job.payload["crew_id"], job.payload["crew"])


def compare(task: CrewComparison, storage: Storage, progress: Progress) -> Comparison:
    """All three are solved afresh with the same effort, so that only the crews differ."""
    problem = task.inputs.problem
    model = next((crew for crew in problem.crews if crew.crew_id == task.crew_id), None)
    if model is None:
        raise InputError(f"{task.crew} is no longer in use. Choose another crew.")
    choices = {
        "one_fewer": [crew for crew in problem.crews if crew is not model],
        "as_now": problem.crews,
        "one_more": [*problem.crews, replace(model, crew_id=ADDED_CREW_ID, days_off=frozenset())],
    }
    summaries: dict[str, PlanSummary] = {}
    for name, crews in choices.items():
        schedule = plan(
            replace(problem, crews=crews),
            COMPARISON_EFFORT,
            lambda share: progress((len(summaries) + share) / len(choices)),
        )
        summaries[name] = plans.summarise(task.inputs, schedule)
    return Comparison(crew=task.crew, **summaries)


def _save_comparison(db: Session, job: Job, task: CrewComparison, result: Comparison) -> None:
    if wanted := plans.of_job(db, job):
        wanted.comparison = result.model_dump()


def _approve(site: Site, job: Job, progress: Progress) -> None:
    """In short transactions, so that other writers get their turn."""
    while (share := approval.share_done(job)) < 1:
        progress(share)
        with site.write(job.payload["by"]) as db:
            approval.advance(db, job.id)
        with site.read() as db:
            job = db.get_one(Job, job.id)


KINDS: Kinds = {
    approval.JOB: LongJob(_approve, lambda db, job, _: None),
    plans.PLAN_JOB: SubprocessJob(_load_plan, solve, _save_plan, _give_up),
    plans.COMPARE_JOB: SubprocessJob(_load_comparison, compare, _save_comparison),
}
