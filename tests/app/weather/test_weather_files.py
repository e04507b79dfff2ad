from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.weather.files import Units, read_weather
from app.weather.hours import Hour, hourly
from ml.errors import InputError


def test_stacked_stations_in_inches_and_fahrenheit_are_converted(samples):
    file = read_weather((samples / "weather-nycflights13/weather.csv").read_bytes())
    first = file.stations["EWR"][0]
    assert (list(file.stations), file.impossible_values) == (["EWR", "JFK", "LGA"], 1)
    assert (first.temperature_c, first.wind_m_s) == pytest.approx((3.9, 4.63), abs=0.01)
    assert 1000 < sum(hour.rain_mm for hour in file.stations["EWR"]) < 1200


def test_open_meteos_export_gives_its_place_zone_and_units(samples):
    (path,) = (samples / "weather-open-meteo").iterdir()
    file = read_weather(path.read_bytes().replace(b",0,GMT", b",-3600,GMT"))
    first = file.stations[None][0]
    assert file.position == pytest.approx((52.52, 13.42))
    assert (first.at.hour, first.wind_m_s) == (1, pytest.approx(6.7 / 3.6))


def test_units_and_zone_that_a_file_leaves_out_are_asked_for(samples):
    data = (samples / "weather-pvlib/soiling_hsu_example_inputs.csv").read_bytes()
    with pytest.raises(InputError, match=r"^units"):
        read_weather(data)
    with pytest.raises(InputError, match=r"^time_zone"):
        read_weather(data, Units.METRIC)
    assert len(read_weather(data, Units.METRIC, UTC).stations[None]) == 8760


def test_a_loggers_table_with_date_and_time_apart_is_read():
    table = "Mast 4\nDate;Time;RH (%);Rain (in)\n25.03.2026;06:30;81,5;0,1\n25.03.2026;07:00;NA;T\n"
    (hour,) = read_weather(table.encode(), zone=UTC).stations[None]
    assert hour == Hour(datetime(2026, 3, 25, 7, tzinfo=UTC), 81.5, pytest.approx(2.54))


@given(st.dictionaries(st.integers(0, 600), st.floats(0, 50), min_size=1))
def test_reducing_to_hours_loses_no_rain_and_counts_no_repeat(falls):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    readings = [Hour(start + timedelta(minutes=at), rain_mm=mm) for at, mm in falls.items()]
    hours = hourly(readings * 2, start + timedelta(days=1))
    assert sum(hour.rain_mm for hour in hours) == pytest.approx(sum(falls.values()))


@pytest.mark.parametrize(
    "table",
    [
        "Date,Time,RH,Temp,Rain\ndd/mm/yyyy,hh:mm,%RH,degF,in\n46023,0.25,81,50,0.1\nTotal,,,,0.1",
        "Date,RH (%RH),Temp (deg F),Rain (in)\n46023.25,81,50,0.1",
    ],
)
def test_units_under_the_headings_and_counted_days_are_read(table):
    (hour,) = read_weather(table.encode(), Units.METRIC, UTC).stations[None]
    assert hour == Hour(datetime(2026, 1, 1, 6, tzinfo=UTC), 81, pytest.approx(2.54), 10)


@pytest.mark.parametrize(("above", "encoding"), [("sep=,\n", "utf-8"), ("", "utf-16")])
def test_open_meteos_zone_outranks_the_given_one_however_the_file_was_saved(above, encoding):
    place = "latitude,longitude,utc_offset_seconds\n52.5,13.4,3600\n\n"
    table = f"{above}{place}time,relative_humidity_2m (%)\n2026-01-01T06:00,81\n"
    file = read_weather(table.encode(encoding), zone=UTC)
    assert file.position == (52.5, 13.4)
    assert file.stations[None][0].at == datetime(2026, 1, 1, 5, tzinfo=UTC)


def test_stations_in_one_table_are_told_apart_and_an_impossible_value_is_counted():
    table = (
        "origin,temp,humid,wind_speed,precip,time_hour\n"
        "Port,50,60,10,0.1,2026-01-01T06:00:00Z\n"
        "Hill,32,70,1000,0,2026-01-01T06:00:00Z\n"
    )
    file = read_weather(table.encode(), Units.IMPERIAL)
    (port,) = file.stations["Port"]
    assert (list(file.stations), file.impossible_values) == (["Port", "Hill"], 1)
    assert (port.temperature_c, port.wind_m_s, port.rain_mm) == pytest.approx((10, 4.4704, 2.54))


def test_a_wind_speed_is_read_in_the_unit_of_its_heading():
    table = b"time,relative_humidity_2m (%),wind_speed_10m (km/h)\n2026-01-01T06:00Z,81,18\n"
    assert read_weather(table).stations[None][0].wind_m_s == pytest.approx(5)


def test_a_bare_table_is_asked_for_its_units_and_then_its_zone():
    data = b"TimeStamp,rain\n2026-01-01 06:00:00,2\n"
    with pytest.raises(InputError, match=r"^units"):
        read_weather(data)
    with pytest.raises(InputError, match=r"^time_zone"):
        read_weather(data, Units.METRIC)
    assert read_weather(data, Units.METRIC, UTC).stations[None][0].rain_mm == 2
