import netCDF4
import numpy as np
import pytest
import xarray as xr

from shmlib import files

DATASET = xr.Dataset({"f1": ("time", np.arange(3.0))}, attrs={"name": "Ponte São João"})


@pytest.mark.parametrize(
    "options", [{}, {"engine": "scipy"}, {"encoding": {"f1": {"zlib": True}}}], ids=str
)
def test_netcdf_never_shows_its_path_to_the_c_library(tmp_path, options):
    path = tmp_path / "José" / "modèle.nc"
    files.write_netcdf(DATASET, path, **options)
    with files.open_netcdf(path) as found:
        assert "José" not in found.encoding.get("source", "")
        path.unlink()
        xr.testing.assert_identical(found, DATASET)
    assert not list(path.parent.iterdir())


def test_what_is_written_opens_in_other_tools(tmp_path):
    files.write_netcdf(DATASET, tmp_path / "model.nc")
    with netCDF4.Dataset(tmp_path / "model.nc") as found:
        assert found["f1"][:].tolist() == [0, 1, 2]


@pytest.mark.parametrize("engine", ["netcdf4", "scipy"])
def test_a_netcdf_file_that_is_cut_short_is_refused(tmp_path, engine):
    whole = bytes(xr.Dataset({"f1": ("time", np.arange(5000.0))}).to_netcdf(engine=engine))
    with pytest.raises((OSError, ValueError)), files.open_netcdf(whole[:30_000]) as found:
        found.load()


def test_the_staging_folder_is_as_open_as_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with files.staging(tmp_path) as folder:
        assert folder.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert [path.name for path in tmp_path.iterdir()] == ["plain"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with pytest.raises(KeyError), files.atomic(path) as temporary:
        temporary.write_text("new")
        raise KeyError
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
