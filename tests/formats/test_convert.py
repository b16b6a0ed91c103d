from pytest import approx
from sample_lenses import SINGLET_EFL, SINGLET_SEQ

from lenswright.formats.lens_files import read_lens


def test_convert_says_what_it_did_and_overwrites_only_when_asked(tmp_path, command):
    source, target = tmp_path / "a.seq", tmp_path / "a.zmx"
    source.write_text(SINGLET_SEQ.replace("CIR 6", "CIR OBS 1"))
    done = command("convert", source, target)
    assert done.returncode == 0 and read_lens(target).efl == approx(SINGLET_EFL)
    assert "Note: The obscuration" in done.stdout and "Not carried over: Solves" in done.stdout
    refused = command("convert", source, target)
    assert refused.returncode == 1 and "--overwrite" in refused.stderr
    assert command("convert", source, target, "--overwrite").returncode == 0


def test_convert_writes_nothing_for_a_mirror(tmp_path, command):
    (tmp_path / "a.seq").write_text(SINGLET_SEQ.replace("-100 60", "-100 -60 REFL"))
    done = command("convert", tmp_path / "a.seq", tmp_path / "a.zmx")
    assert done.returncode == 1 and "surface 2 is a mirror" in done.stderr
    assert not (tmp_path / "a.zmx").exists()
