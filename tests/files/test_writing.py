import errno
import os
import stat

import pytest

from cpfl_opt import InputError
from cpfl_opt.files.writing import check_destinations, open_text, write_text


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, failure, seen):
    (path := tmp_path / "out.txt").write_text("good")
    with pytest.raises(seen), open_text(path) as stream:
        stream.write("half")
        stream.flush()
        raise failure
    assert path.read_text() == "good"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_stays_a_link_and_permissions_stay(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o640)


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "through")
        assert reader.read() == "through"


def test_destinations_are_judged_without_being_touched(tmp_path):
    (source := tmp_path / "in.csv").write_text("data")
    (link := tmp_path / "link.csv").symlink_to(source)
    check_destinations([tmp_path / "new.csv", "/dev/stdout"], [source])
    for outputs, message in [
        ([link], "also an input"),
        ([tmp_path / "a", tmp_path / "." / "a"], "also another output"),
        ([tmp_path], "names a folder"),
        ([tmp_path / "missing" / "a"], "folder does not exist"),
        ([tmp_path / ("n" * 300)], "cannot be written"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destinations(outputs, [source])
    assert sorted(tmp_path.iterdir()) == [source, link]
