import numpy as np
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read_walks

TABLE = "scan_id,walk_id,time_ms,mac,rssi,x,y\n1,v,3000,a,-50,,\n2,u,1000,a,-51,,\n3,v,1000,a,-52,4,5\n4,v,,a,-53,,\n"
ONE = "time_ms,ap1\n1000,-50\n3000,-60\n"


@pytest.mark.parametrize("header", ["walk_id", "device"])
def test_a_table_splits_into_walks_in_order_of_time(header, saved):
    v, u = read_walks(saved(TABLE.replace("walk_id", header)))
    assert (v.walk_id, v.scans.scan_id.tolist(), u.walk_id, u.waypoints) == ("v", ["3", "1"], "u", None)
    assert v.waypoints.values.tolist() == [[4, 5, 0]]
    assert (v.scans.skipped, u.scans.skipped) == ({"scan without a time": 1}, {})


def test_walks_are_named_after_their_files_and_stay_distinct(saved):
    walks = read_walks(saved(ONE, "a/w.csv"), saved(ONE, "b/w.csv"))
    assert [(walk.walk_id, walk.scans.walk_id[0]) for walk in walks] == [("w", "w"), ("w#2", "w#2")]


def test_companions_are_shared_out_by_walk(saved, tmp_path):
    saved(TABLE)
    waypoints = saved("walk_id;time_s;x;y;floor\nu;2;3,0;0;1\nu;0;0;0;1\nz;0;0;0;0\n", "waypoints.csv")
    motion = saved("walk_id,time_ms,speed,heading\nv,0,1.5,90\n", "motion.csv")
    v, u = read_walks(tmp_path, waypoints=waypoints, motion=motion)
    assert (u.scans.xy.tolist(), u.scans.floor.tolist(), u.motion.velocity) == ([[1.5, 0]], [1], None)
    assert v.motion.velocity.values[0] == pytest.approx([1.5, np.pi / 2])
    assert v.scans.skipped == {"scan without a time": 1, "waypoint or motion of another walk": 1}


def test_phones_that_share_a_walk_id_each_have_their_own_motion(saved):
    table = saved(
        "walk_id,device,time_ms,ap1\nw,Ann,1000,-50\nw,Bo,1000,-60\nw,Ann,3000,-55\nv,,1000,-70\nv,Cy,2000,-71\n"
    )
    motion = "walk_id,device,time_ms,speed,heading\nw,ann,0,1,90\nw,Bo,0,2,90\n"
    waypoints = saved("walk_id,time_ms,x,y\nw,0,0,0\nw,4000,4,0\n", "waypoints.csv")
    ann, bo, cy = read_walks(table, motion=saved(motion, "motion.csv"), waypoints=waypoints)
    assert [(walk.walk_id, len(walk.scans)) for walk in (ann, bo, cy)] == [("Ann:w", 2), ("Bo:w", 1), ("v", 2)]
    assert [walk.motion.velocity.values[:, 0].tolist() for walk in (ann, bo)] == [[1], [2]]
    assert (ann.scans.xy[:, 0].tolist(), bo.scans.xy[:, 0].tolist()) == ([1, 3], [1])
    with pytest.raises(RadiotreadError, match="add a device column"):
        read_walks(table, motion=saved("walk_id,time_ms,speed,heading\nw,0,1,90\n", "motion.csv"))


def test_raw_sensors_may_have_rates_of_their_own(saved):
    imu = saved("time_ms,ax,ay,az,gx,gy,gz\n20,0,0,9.8,,,\n0,0,1,9.7,0,0,0.5\n", "imu.csv")
    motion = read_walks(saved(ONE), motion=imu)[0].motion
    assert (motion.acceleration.time_ms.tolist(), motion.gyroscope.values.tolist()) == ([0, 20], [[0, 0, 0.5]])


@pytest.mark.parametrize(
    ("table", "kind", "companion", "cause"),
    [
        ("ap1\n-50\n", "motion", ONE, "a walk needs times"),
        (TABLE, "waypoints", "time_ms,x,y\n0,0,0\n", "add a walk_id"),
        (TABLE, "waypoints", "walk_id,time_ms,x,y\nz,0,0,0\n", "'z' is not that of any walk"),
        (ONE, "waypoints", "time,x,y\n1700000000,0,0\n", "use one clock"),
        (ONE, "waypoints", "time_ms,east,north\n0,0,0\n", "need x_m and y_m"),
        (ONE, "motion", "time_ms,speed,heading\n0,1,1.57\n", "may be in radians"),
        (ONE, "motion", "time_ms,speed\n0,1\n", "no column for heading_deg"),
        (ONE, "motion", "time_ms,ax,ay,az\n0,0,0,1\n", "gravity included"),
        (ONE, "motion", "time_ms,gx,gy,gz\n0,0,0,90\n", "degrees a second"),
        (ONE, "motion", "time_ms,steps\n0,1\n", "motion needs"),
    ],
)
def test_refusals(table, kind, companion, cause, saved):
    with pytest.raises(RadiotreadError, match=cause):
        read_walks(saved(table), **{kind: saved(companion, "companion.csv")})
