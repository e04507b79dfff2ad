import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli import options
from ml.errors import InputError
from ml.forecast.rules import Rules

commands = typer.Typer()

Price = Annotated[float, typer.Option(min=0, max=1e9, help="For one string.")]


@commands.command()
def backtest(
    weather: Annotated[Path, typer.Option(metavar="CSV", help="Hourly, with humidity and rain.")],
    units: Annotated[
        Literal["metric", "metric_km_h", "imperial"] | None,
        typer.Option(help="For headings that give none."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="For dates like 01/02/2027.")
    ] = None,
    wash_cost: Price = 100,
    inspection_cost: Price = 25,
    effort: Annotated[
        float,
        typer.Option(min=0, max=1, help="The planner's. Sites use 1, which is slow."),
    ] = 0,
    risk_price: Annotated[
        float, typer.Option(min=0.1, max=50, help="As in the washing rules.")
    ] = Rules.risk_price,
    spread: Annotated[
        list[int] | None,
        typer.Option(min=0, max=150, metavar="PCT", help="Only this one. It may be repeated."),
    ] = None,
    scenario: Literal["usual", "dry-summer", "drought", "gale"] = "usual",
    planner_only: Annotated[
        bool,
        typer.Option("--planner-only", help="Leave out the other limits and perfect knowledge."),
    ] = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Replay the planner against calendar washing, on a simulated network. Takes a minute."""
    from rich.console import Console
    from rich.progress import Progress

    from cli.backtest import report
    from cli.backtest.weather import read_years
    from ml.backtest import trial
    from ml.simulation.scenarios import Scenario

    if not wash_cost + inspection_cost >= 0:
        raise InputError("A cost is not a number. Give --wash-cost and --inspection-cost as such.")
    if math.isnan(risk_price):
        raise InputError("The price of risk is not a number. Give --risk-price as one.")
    with options.naming(weather):
        years = read_years(weather, units, date_order)

    prices, console = trial.Prices(wash_cost, inspection_cost), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        chosen = sorted(set(spread or trial.SPREADS_PCT))
        runs = len(chosen) * (1 if planner_only else len(trial.LIMIT_FACTORS) + 1)
        task = progress.add_task("Replaying three years", total=runs)
        spreads = [
            trial.Trial(years, pct, prices, seed, Scenario(scenario), effort).whole(
                risk_price, planner_only, lambda: progress.advance(task)
            )
            for pct in chosen
        ]
    if not as_json:
        report.print_spreads(spreads, years, prices)
        return
    widest = asdict(spreads[-1])
    options.print_json(
        {
            "simulated": True,
            **{key: widest[key] for key in ("spread_pct", "planner", "calendar", "perfect")},
            "target_met": spreads[-1].meets_target,
            "weather_days": years.days_given,
            "prices": asdict(prices),
            "risk_price": risk_price,
            "scenario": scenario,
            "effort": effort,
            "seed": seed,
            "spreads": [asdict(each) for each in spreads],
        }
    )
