"""Commands that run on the simulators."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli import options
from cli.options import naming, print_json
from cli.reports import print_forest, print_sae_dbn
from ml.errors import InputError
from ml.reading.options import Overlay

MAX_CLIP_S = 3600

commands = typer.Typer()
experiments = typer.Typer(help="Repeat a paper's experiments on simulated data.")
commands.add_typer(experiments, name="experiment", no_args_is_help=True)


@commands.command()
def simulate(
    file: Annotated[Path, typer.Argument(help=".mp4 for UV video; .csv or .tdms for current.")],
    esdd: Annotated[float, typer.Option(min=0, max=10, help="In mg/cm².")],
    humidity: Annotated[float, typer.Option(min=0, max=100, help="Relative humidity, percent.")],
    duration: Annotated[
        float | None, typer.Option(min=1, max=86_400, help="Seconds: 10 of video, 60 of current.")
    ] = None,
    photo: Annotated[Path | None, typer.Option(help="A picture to draw discharge over.")] = None,
    overlay: Annotated[Overlay, typer.Option(help="The colour of discharge.")] = Overlay.WHITE,
    mains: Annotated[Literal["50", "60"], typer.Option(help="Hz.")] = "50",
    scale: Annotated[float, typer.Option(min=0.001, max=1000, help="Multiplies readings.")] = 1.0,
    seed: options.Seed = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write a simulated recording of a string with a given ESDD."""
    from ml.simulation.surface import Instrument

    suffix, instrument = file.suffix.lower(), Instrument(scale=scale)
    duration_s = duration or (10.0 if suffix == ".mp4" else 60.0)
    with naming(file):
        if suffix not in (".mp4", ".csv", ".tdms"):
            raise InputError("The name must end in .mp4, .csv or .tdms, to say what to simulate.")
        if math.isnan(esdd + humidity + duration_s + scale):
            raise InputError("The ESDD, humidity, duration and scale must be numbers.")
        if file.exists() and not overwrite:
            raise InputError("This file exists. Choose another name, or use --overwrite.")
        if photo and suffix != ".mp4":
            raise InputError("A photo is a background for video. End the name in .mp4.")
        if suffix == ".mp4" and duration_s > MAX_CLIP_S:
            raise InputError(f"A clip lasts at most {MAX_CLIP_S} s. Shorten --duration.")
        if photo and not photo.is_file():
            raise InputError(f"There is no photo {photo}. Check the path.")
        file.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".mp4":
            from ml.simulation.spot_areas import spot_areas_px
            from ml.simulation.video import write_clip

            areas_px = spot_areas_px(esdd, humidity, duration_s, seed=seed, instrument=instrument)
            write_clip(file, areas_px, seed=seed, background=photo, overlay=overlay)
        else:
            from ml.simulation.current import current_blocks_ma
            from ml.simulation.current_files import write_csv, write_tdms

            blocks_ma = current_blocks_ma(
                esdd, humidity, duration_s, seed=seed, instrument=instrument, mains_hz=int(mains)
            )
            (write_csv if suffix == ".csv" else write_tdms)(file, blocks_ma)
    if as_json:
        truth = {"esdd_mg_cm2": esdd, "humidity_pct": humidity, "duration_s": duration_s}
        print_json({"file": str(file), "simulated": True, **truth})
    else:
        print(f"Wrote {file}: {duration_s:g} s, simulated at ESDD {esdd:g} and {humidity:g}%.")


@commands.command()
def rebuild_starters(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Instead of replacing those that ship.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Train the starter models again from the simulators."""
    from ml.models import store
    from ml.models.starter_training import train_starter

    for kind in store.STARTER_KINDS:
        model, folder = train_starter(kind, seed), (out or store.STARTERS) / kind
        with naming(folder):
            store.save(model, folder)
        print(f"{model.card.name}: {model.card.accuracy:.0%} right on simulated strings; {folder}")


@commands.command()
def rebuild_sites(
    photos: Annotated[Path, typer.Argument(help="A folder of photographs, for scenery.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of replacing the one that ships.")
    ] = None,
    clips: Annotated[int, typer.Option(min=1, help="Each takes 256 kB of memory.")] = 32_000,
    steps: Annotated[int, typer.Option(min=1)] = 48_000,
    seed: options.Seed = 0,
) -> None:
    """Train the network that finds discharge in video again, on simulated clips."""
    from ml.simulation.location_examples.examples import examples
    from ml.simulation.location_examples.photos import read_photos
    from ml.uv import locations, locations_training

    with naming(photos):
        scenes = read_photos(photos)
    network = locations_training.train(examples(seed, clips, scenes), steps, seed)
    with naming(out := out or locations.NETWORK):
        locations_training.save(network, out)
    print(f"Trained on {clips:,} simulated clips over {len(scenes)} photographs; {out}")


@experiments.command()
def sae_dbn(
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Runs to pool.")] = 5,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """SAE-DBN against AE-DBN at three humidities, with confusion matrices."""
    from ml.experiments.sae_dbn import run

    experiment = run(repeats, seed)
    if as_json:
        print_json({"simulated": True, **asdict(experiment)})
    else:
        print_sae_dbn(experiment)


@experiments.command()
def random_forest(seed: options.Seed = 0, as_json: options.Json = False) -> None:
    """Out-of-bag error, importances, vote shares, and accuracy by feature set and tree count."""
    from ml.experiments.forest import run

    experiment = run(seed)
    if as_json:
        print_json({"simulated": True, **asdict(experiment)})
    else:
        print_forest(experiment)
