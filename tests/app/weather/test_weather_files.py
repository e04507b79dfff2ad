import gzip
import io
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import RowsError
from app.weather import files
from app.weather.hours import Hour, hourly
from app.weather.schemas import Units, WeatherOptions
from ml.errors import InputError


def read_weather(data, units=None, zone=None, **options):
    data = data.encode() if isinstance(data, str) else data
    typed = WeatherOptions(units=units, time_zone=zone and str(zone), **options)
    return files.read_weather(data, typed)


def hours_of(data, zone=None, **options):
    (hours,) = read_weather(data, zone=zone, **options).stations.values()
    return hours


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


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.txt", text)
    return file.getvalue()


DWD = "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;RF_TU;R1;F;eor\n  44;2026031407;3; 10.0; 80.0;2.54;5;eor\n"
EPW_ROW = f"2026,3,14,8,60,?,10,2,80,{'0,' * 12}5,{'0,' * 11}2.54,1"
SOURCES = {
    "Campbell": '"TOA5","Mast","CR1000"\n"TIMESTAMP","RECORD","AirTC_Avg","RH","WS_ms_Avg",'
    '"Rain_in_Tot","RH_TMx"\n"TS","RN","Deg C","%","meters/second","inch","%"\n'
    '"","","Avg","Smp","Avg","Tot","TMx"\n'
    '"2026-03-14 08:00:00",0,10,80,5,0.1,"2026-03-14 07:10:00"\n',
    "Meteostat": "time,temp,dwpt,rhum,prcp,snow,wdir,wspd,wpgt\n"
    "2026-03-14 08:00:00,10,3,80,2.54,40,205,18,61\n",
    "Meteostat in bulk": gzip.compress(b"2026-03-14,07,10.0,3.0,80,2.54,,205,18.0,,1009.3,,7\n"),
    "NOAA LCD": "STATION,DATE,REPORT_TYPE,HourlyDryBulbTemperature,HourlyPrecipitation,"
    "HourlyRelativeHumidity,HourlyStationPressure,HourlyWindSpeed\n"
    "72,2026-03-14T07:20:00,FM-16,70s,0.05,99,29.9,30\n"
    "72,2026-03-14T07:53:00,FM-15,50,0.10,80,29.9,11.1847\n72,2026-03-14T23:59:00,SOD  ,,,,,\n",
    "NOAA LCD, version 2": "STATION,DATE,HourlyDryBulbTemperature,HourlyPrecipitation,"
    "HourlyRelativeHumidity,HourlyStationPressure,HourlyWindSpeed\n"
    "US1,2026-03-14T07:53:00,10,2.54,80,1009.1,5\n",
    "DWD": DWD,
    "DWD, zipped": zipped(Metadaten="Stations_id;Stationshoehe\n44;44", produkt=DWD),
    "TMY3": '723170,"FIELD",NC,-5.0,36.1,-79.9,273\nDate (MM/DD/YYYY),Time (HH:MM),Dry-bulb (C),'
    "Dry-bulb source,RHum (%),Wspd (m/s),Lprecip depth (mm),Lprecip quantity (hr)\n"
    "03/14/2026,02:00,10,A,80,5,2.54,1\n",
    "PVGIS": "Latitude (decimal degrees): 45.000\nLongitude (decimal degrees): 8.000\n"
    "month,year\n1,2018\ntime(UTC),T2m,RH,G(h),WS10m,Rain\n20260314:0700,10,80,0.0,5,2.54\n\n"
    "WD10m: 10-m wind direction (0 = N, 90 = E) (degree)\n\nPVGIS (c) European Union\n",
    "EPW": "LOCATION,Town,-,X,Y,1,50.0,5.0,1.0,10\nDATA PERIODS,1,1,Data,Sunday, 1/ 1,12/31\n"
    + EPW_ROW,
    "a total, and an hour apart": "Date,Hour,Total Precipitation (mm),RH,Temp (°F),Wind (km/h)\n"
    "14/03/2026,8,2.54,80,50,18",
    "a rate, and hundreds": "Year;Month;Day;Time;Rain (mm/h);Humidity;Air temp (C);Wind (m/s)\n"
    "2026;3;14;730;1,08;80;10;5\n2026;3;14;800;4;80;10;5",
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_the_same_hour(source):
    (hour,) = hours_of(SOURCES[source], "Europe/Berlin")
    assert hour.at == datetime(2026, 3, 14, 7, tzinfo=UTC)
    found = (hour.humidity_pct, hour.rain_mm, hour.temperature_c, hour.wind_m_s)
    assert found == pytest.approx((80, 2.54, 10, 5), abs=0.001)


def test_noaa_keeps_standard_time_in_summer():
    (hour,) = hours_of(SOURCES["NOAA LCD"].replace("-03-", "-07-"), "America/New_York")
    assert hour.at.hour == 13


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_is_two_hours(step):
    rows = [f"2026-10-25 0{hour}:00,{mm}" for mm, hour in enumerate([1, 2, 2, 3], 1)][::step]
    hours = hours_of("\n".join(["time,rain_mm", *rows]), "Europe/Berlin")
    assert [hour.rain_mm for hour in hours] == [1, 2, 3, 4]


@pytest.mark.parametrize("day", ["2026-03-14,24:00", "14/03/2026,24", "14.03.2026,2400"])
def test_the_24th_hour_ends_at_the_next_midnight(day):
    assert hours_of(f"Date,Time,RH\n{day},80", UTC)[0].at == datetime(2026, 3, 15, tzinfo=UTC)


def test_a_days_rain_ends_with_its_day_and_its_humidity_is_no_hours():
    hours = hours_of("date,rain_mm,rh\n2026-03-14,12,80\n2026-03-15,0,70", UTC)
    assert hours[0] == Hour(datetime(2026, 3, 15, tzinfo=UTC), rain_mm=12)


def test_an_export_with_rain_and_precipitation_keeps_its_snow_apart():
    table = "time,precipitation (mm),rain (mm),showers (mm)\n2026-01-14T06:00Z,5,1,0.5"
    assert [(hour.rain_mm, hour.snow_mm) for hour in hours_of(table)] == [(1.5, 3.5)]


COUNTER = "".join(f"2026-03-{n // 24 + 1:02} {n % 24}:00,{5 + n // 9}\n" for n in range(48))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("time,rh\n2026-03-14 06:00,80\n2026-03-14 06:00,81", "Row 2 has the same time"),
        ("Date,Stunde,rain_mm\n2026-03-14,1,0\n2026-03-14,2,3", "same time"),
        ("time,rh,Rain gauge 2\n2026-03-14 06:00,80,4", "“Rain gauge 2” may give this"),
        ("time,rh\n2026-03-29 02:00,80", "clocks skipped 02:00"),
        ("time,rh\n2026-03-14 06:00,0.8", "fraction"),
        (f"time,Rain total (mm)\n{COUNTER}", "running total"),
    ],
    ids=lambda value: value[:30],
)
def test_a_table_that_would_lose_or_invent_weather_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        hours_of(table, "Europe/Berlin")


def test_a_typed_station_renames_a_files_one_or_picks_one_of_several():
    table = "station,time,rh\nA,2026-03-14T06:00Z,80\n"
    assert list(read_weather(table, station="Mast").stations) == ["Mast"]
    table += "B,2026-03-14T06:00Z,70\n"
    assert [hour.humidity_pct for hour in hours_of(table, station="b")] == [70]
    with pytest.raises(InputError, match="several stations: A, B"):
        read_weather(table, station="Mast")


def test_every_question_and_fault_comes_in_one_pass():
    rows = "".join(f"2026-03-14 {hour}:00,wet,1\n" for hour in range(24)) * 5
    with pytest.raises(RowsError) as refusal:
        read_weather(f"time,rh,rain\n2026-03-13 06:00,80,0\n{rows}soon,x,y\n")
    found = [(each.row, each.field) for each in refusal.value.problems]
    assert found[:2] == [(None, "units"), (None, "time_zone")]
    assert (len(found), {name for row, name in found if row == 123}) == (
        125,
        {"time", "humidity_pct", "rain_mm"},
    )
