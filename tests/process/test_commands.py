from tests.processes import Installation


def test_a_command_before_migrate_says_so_and_exits_2(tmp_path):
    with Installation(tmp_path, DATABASE_URL="") as installation:
        done = installation.manage("replay", "--all", check=False)
    assert done.returncode == 2
    assert done.stderr == "The database is not up to date. Run the `migrate` command first.\n"
