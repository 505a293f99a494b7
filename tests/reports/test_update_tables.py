from radiotread.mapping.updating.report import EmitterChange, Patch, Report, Source
from radiotread.reports.update_tables import update_tables, verdict

SOURCES = Source("whole", "", 10, 10, ""), Source("part", "", 10, 4, "lost"), Source("none", "", 5, 0, "elsewhere")


def test_the_tables_count_everything_and_list_refusals_first():
    emitters = *(EmitterChange(f"n{i}", "new") for i in range(14)), EmitterChange("p", "power", -7.2)
    patches = Patch(0, 0, 0, 1.5, "grown"), Patch(0, 0, 1, 1.5, "grown"), Patch(9, 0, 0, 1.5, "grown")
    facts, sources = update_tables(Report(SOURCES, emitters, patches), most_sources=2)
    said = dict(facts.rows)
    assert (said["Scans"], said["Walks"]) == ("14 of 25 used", "2 used, 1 refused")
    assert (said["New power (1)"], said["Area"]) == ("p (-7 dB)", "7 m² grown")
    assert said["New (14)"].endswith("n11 and 2 more")
    assert (sources.rows, sources.footnote) == (
        [["none", "5", "0", "elsewhere"], ["part", "10", "4", "lost"]],
        "The least used 2 of 3.",
    )


def test_unusable_data_does_not_pass_a_map_as_fresh():
    assert "not stale" in verdict(Report(SOURCES))
    assert "does not show" in verdict(Report(SOURCES[2:]))
