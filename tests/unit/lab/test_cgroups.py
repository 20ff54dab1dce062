"""On folders laid out like each version's mount; the end-to-end tests use this machine's own."""

from pipeline.lab import cgroups


def test_on_v2_the_offered_controllers_are_handed_down(tmp_path):
    (tmp_path / "cgroup.controllers").write_text("cpuset cpu memory pids rdma\n")
    (tmp_path / "cgroup.subtree_control").write_text("cpu memory pids\n")
    cgroups.create(tmp_path / "borrowed", tmp_path)
    for group in (tmp_path, tmp_path / cgroups.NAME):
        assert (group / "cgroup.subtree_control").read_text() == "+cpu +cpuset +memory +pids"
    assert (tmp_path / "borrowed").read_text() == "cpuset rdma"
    cgroups.give_back(tmp_path / "borrowed", tmp_path)
    assert (tmp_path / "cgroup.subtree_control").read_text() == "-rdma"


def test_on_v1_each_hierarchy_gets_one_group_and_the_cpuset_is_filled(tmp_path):
    for name in ("cpu,cpuacct", "cpuset"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cgroup.procs").touch()
    (tmp_path / "cpu").symlink_to("cpu,cpuacct")
    (tmp_path / "cpuset/cpuset.cpus").write_text("0-3")
    (tmp_path / "cpuset/cpuset.mems").write_text("0")
    cgroups.create(tmp_path / "borrowed", tmp_path)
    assert [group.parent.name for group in cgroups.existing(tmp_path)] == ["cpu,cpuacct", "cpuset"]
    assert (tmp_path / "cpuset" / cgroups.NAME / "cpuset.cpus").read_text() == "0-3"
