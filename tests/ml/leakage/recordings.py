"""One arcing current, and a writer for each format that it can be saved in."""

import gzip
import zipfile

import h5py
import numpy as np
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from ml.measurements.series import series
from ml.reading import files
from ml.reading.options import ReadingOptions


def arcing_ma(seconds=2.0, rate_hz=5000, mains_hz=50):
    """A function of the mains phase alone, so that every rate samples the same current."""
    phase = 2 * np.pi * mains_hz * np.arange(round(seconds * rate_hz)) / rate_hz + 0.7
    bursts = (1 + np.sin(phase / 7.3)) ** 3
    return np.cos(phase) + bursts * np.sin(phase) ** 7 + 0.05 * np.sin(17.1 * phase)


def measured(path, **options):
    return files.measure(path, ReadingOptions.parse(options))


def channels(path):
    return files.inspect(path, ReadingOptions()).channels


def assert_same(found, expected, rtol=0.0):
    assert found.kind is expected.kind
    np.testing.assert_allclose(found.time_s, expected.time_s, rtol=min(rtol, 1e-6))
    np.testing.assert_array_equal(found.quality, expected.quality)
    for name, column in series(expected).items():
        np.testing.assert_allclose(series(found)[name], column, rtol=rtol, err_msg=name)


def table_text(current_ma, rate_hz=5000, heading="time_s,current_ma", row="{:.6f},{:.6f}"):
    rows = (row.format(n / rate_hz, value) for n, value in enumerate(current_ma))
    return "\n".join([heading, *rows, ""])


def write_csv(path, current_ma, rate_hz=5000):
    path.write_text(table_text(current_ma, rate_hz))


def write_gzip(path, current_ma, rate_hz=5000):
    path.write_bytes(gzip.compress(table_text(current_ma, rate_hz).encode(), 1))


def write_lvm(path, current_ma, rate_hz=5000):
    header = (
        "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n\t\n"
        f"Channels\t1\t\nSamples\t100\t\nY_Unit_Label\tAmps\t\nDelta_X\t{1 / rate_hz:.9f}\t\n"
        "***End_of_Header***\t\t\nX_Value\tLC\tComment"
    )
    path.write_text(table_text(current_ma / 1000, rate_hz, header, "\t{1:.9f}").replace(".", ","))


def write_workbook(path, sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        listed = links = ""
        for n, (name, rows) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>'
            links += (
                f'<Relationship Id="s{n}" Type="{office}/worksheet" Target="worksheets/{n}.xml"/>'
            )
            xml = (
                rows
                if isinstance(rows, str)
                else "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            )
            book.writestr(
                f"xl/worksheets/{n}.xml", f"<worksheet><sheetData>{xml}</sheetData></worksheet>"
            )
        root = f'<Relationship Id="b" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")


def write_xlsx(path, current_ma, rate_hz=5000):
    rows = [[1000 * n / rate_hz, 1000 * value] for n, value in enumerate(current_ma)]
    write_workbook(path, {"Notes": [["Fog test"]], "Data": [["Time [ms]", "I [µA]"], *rows]})


def write_tdms(path, current_ma, rate_hz=5000):
    properties = {"wf_increment": 1 / rate_hz, "unit_string": "A"}
    with TdmsWriter(path) as writer:
        for part in np.array_split(current_ma / 1000, 7):
            writer.write_segment([ChannelObject("log", "LC", part, properties)])


def comtrade_parts(current_ma, rate_hz=5000, kind="BINARY", rates=None):
    """Measured behind a 10:1 transformer."""
    counts = np.rint(current_ma / 10 / 5e-5)
    start = "01/01/2027,00:00:00.000000"
    cfg = (
        "rig,logger,1999\n2,1A,1D\n1,LC,,,mA,0.00005,0,0,-32767,32767,10,1,S\n1,trip,,,0\n50\n"
        f"{rates or f'1{chr(10)}{rate_hz}'},{len(counts)}\n{start}\n{start}\n{kind}\n1\n"
    )
    numbers = np.arange(len(counts))
    columns = [numbers + 1, np.rint(numbers * 1e6 / rate_hz), counts, 0 * numbers]
    if kind == "ASCII":
        dat = "".join(
            "{:.0f},{:.0f},{:.0f},{:.0f}\r\n".format(*row) for row in zip(*columns, strict=True)
        )
        return cfg.encode(), dat.encode()
    value = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}[kind]
    return cfg.encode(), np.rec.fromarrays(columns, f"<u4,<u4,{value},<u2").tobytes()


def write_cff(path, current_ma, rate_hz=5000, kind="BINARY", rates=None):
    cfg, dat = comtrade_parts(current_ma, rate_hz, kind, rates)
    path.write_bytes(b"--- file type: CFG ---\n" + cfg + b"--- file type: DAT ---\n" + dat)


def write_comtrade_zip(path, current_ma, rate_hz=5000):
    cfg, dat = comtrade_parts(current_ma, rate_hz, "ASCII")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("event/R1.CFG", cfg)
        archive.writestr("event/r1.dat", dat)
        archive.writestr("event/r1.hdr", "notes")
        archive.writestr("__MACOSX/event/._R1.CFG", "")


def write_wav(path, current_ma, rate_hz=5000):
    soundfile.write(path, current_ma / 20, rate_hz, "PCM_16", format="WAV")


def write_npy(path, current_ma, rate_hz=5000):
    with path.open("wb") as file:
        np.save(file, np.column_stack([np.arange(len(current_ma)) / rate_hz, current_ma]))


def write_npz(path, current_ma, rate_hz=5000):
    with path.open("wb") as file:
        np.savez(file, current=current_ma * 1000, fs=rate_hz, unit="uA")


def write_mat4(path, current_ma, rate_hz=5000):
    with path.open("wb") as file:
        savemat(file, {"Tinterval": 1 / rate_hz, "unit": "A", "A": current_ma / 1000}, format="4")


def write_mat5(path, current_ma, rate_hz=5000):
    with path.open("wb") as file:
        savemat(
            file, {"rig": {"i": current_ma / 1000, "Fs": rate_hz, "unit": "A"}}, do_compression=True
        )


def write_mat73(path, current_ma, rate_hz=5000):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["lc"], file["dt"] = current_ma[None] * 1000, [[1 / rate_hz]]
        file["unit"] = np.array([[ord(letter)] for letter in "µA"], np.uint16)
        file["unit"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    write_csv: "csv",
    write_gzip: "csv",
    write_lvm: "lvm",
    write_xlsx: "xlsx",
    write_tdms: "tdms",
    write_cff: "comtrade",
    write_comtrade_zip: "comtrade",
    write_wav: "wav",
    write_npy: "npy",
    write_npz: "npz",
    write_mat4: "mat",
    write_mat5: "mat",
    write_mat73: "mat",
}
UNSTATED = {"unit": "mA", "full_scale_ma": 20}
"""What the NPY and WAV files cannot say."""
