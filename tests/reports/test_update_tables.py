from radiotread.mapping.updating.report import Check, EmitterChange, Patch, Report, Source
from radiotread.reports.update_tables import emitters_table, update_tables, verdict

SOURCES = Source("whole", "", 10, 10, ""), Source("part", "", 10, 4, "lost"), Source("none", "", 5, 0, "elsewhere")


def test_the_tables_count_everything_and_list_refusals_first():
    emitters = *(EmitterChange(f"n{i}", "new") for i in range(14)), EmitterChange("p", "power", -7.2)
    patches = Patch(0, 0, 0, 1.5, "grown"), Patch(0, 0, 1, 1.5, "grown"), Patch(9, 0, 0, 1.5, "grown")
    facts, sources = update_tables(Report(SOURCES, emitters, patches))
    said = dict(facts.rows)
    assert (said["Scans"], said["Walks"]) == ("14 of 25 used", "2 used, 1 refused")
    assert (said["New power (1)"], said["Area"]) == ("p (-7 dB)", "7 m² grown")
    assert said["New (14)"].endswith("n11 and 2 more")
    assert sources.rows == [["none", "5", "0", "elsewhere"], ["part", "10", "4", "lost"], ["whole", "10", "10", ""]]


def test_long_lists_keep_their_rest_and_failed_checks_come_first():
    walks = tuple(Source(f"walk {i}", "ann", 20, i, "lost") for i in range(15))
    emitters = *(EmitterChange(f"n{i}", "new") for i in range(14)), EmitterChange("p", "power", -7.2, 0.98, 3.2, 8, 1)
    report = Report(walks, emitters, checks=(Check("floor 0", 90, 3, 2, True), Check("floor 1", 80, 2, 6, False)))
    _, checks, sources = update_tables(report)
    assert checks.rows[0] == ["floor 1", "80", "2.00", "6.00", "failed"]
    assert ([row[0] for row in sources.rest], sources.footnote) == (
        ["walk 12 of ann", "walk 13 of ann", "walk 14 of ann"],
        "The least used 12 of 15.",
    )
    changes = emitters_table(report)
    assert (changes.rows[0], len(changes.rest)) == (["p", "New power (-7 dB)", "98%", "1", "3, 8"], 3)


def test_unusable_data_does_not_pass_a_map_as_fresh():
    assert "not stale" in verdict(Report(SOURCES))
    assert "does not show" in verdict(Report(SOURCES[2:]))
