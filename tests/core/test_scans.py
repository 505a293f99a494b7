from radiotread import from_arrays, read


def test_scans_as_a_frame_have_a_row_for_each_reading_and_read_back():
    scans = from_arrays([[-50, 100], [-70, -60]], ["a", "b"], xy=[[0, 1], [5, 2]], device="pixel")
    frame = scans.to_polars()
    assert frame.columns == ["scan_id", "device", "x_m", "y_m", "floor", "emitter", "rss_dbm"]
    assert frame["x_m", "emitter", "rss_dbm"].rows() == [(0, "a", -50), (5, "a", -70), (5, "b", -60)]
    assert read(frame).to_polars().equals(frame)


def test_an_index_gives_a_batch_of_one():
    scans = from_arrays([[-50], [-70]], scan_id=["a", "b"])
    assert [one.scan_id.tolist() for one in (*scans, scans[-1])] == [["a"], ["b"], ["b"]]
