"""The files here are written after each tool's source. None is from a radio."""

import sqlite3
from contextlib import closing

import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read

A, B, C, PHONE = (f"aa:bb:cc:00:00:0{i}" for i in (1, 2, 3, 9))
CLIENT = "reading of a client, and not of an access point"
WHEN = "2026-10-14 17:46:1"
WIGLE = (
    "WigleWifi-1.6,appRelease=2.90,model={},release=14\n"
    "MAC,SSID,AuthMode,FirstSeen,Channel,Frequency,RSSI,CurrentLatitude,CurrentLongitude,AltitudeMeters,"
    "AccuracyMeters,RCOIs,MfgrId,Type\n"
)


def test_wigle(saved, heard, caplog):
    rows = (
        f'{A},"a, b",[ESS],{WHEN}0,1,2412,-50,10.0,20.0,30,8,,,WIFI\n'
        f"{B},,Misc [LE],{WHEN}0,0,,-80,10.0,20.0,30,8,,76,BLE\n"
        f"26201_1_2,carrier,LTE,{WHEN}0,1300,0,-100,10.0,20.0,30,8,,,LTE\n"
        f"{C},c_nomap,,{WHEN}5,1,2412,-40,10.0,20.0,30,8,,,WIFI\n"
        f"{A},a,[ESS],{WHEN}5,1,2412,-44,10.0,20.0,30,8,,,WIFI\n"
    )
    scans = read(saved(WIGLE.format("Pixel 8") + rows))
    assert (heard(scans), scans.bluetooth.tolist()) == ([{A: -50, B: -80}, {A: -44}], [False, True])
    assert (scans.device[0], scans.frame.lat, scans.time_ms[1] - scans.time_ms[0]) == ("Pixel 8", 10, 5000)
    assert "poor survey" in caplog.text


def test_kismet_s_wigle_has_short_rows_and_no_useful_times(saved, heard):
    row = f"{{}},a,[ESS],{WHEN}{{}},1,2412,{{}},10.000{{}},20.0,30,0,{{}}\n".format
    rows = row(A, 0, -50, 1, "WIFI") + row(A, 0, -60, 2, "WIFI") + row(B, 7, -70, 1, ",,BLE")
    assert heard(read(saved(WIGLE.format("Kismet") + rows))) == [{A: -50, B: -70}, {A: -60}]


def test_airodump_s_log(saved, heard):
    row = f"{WHEN}{{}},{WHEN}0,{{}},{{}},{{}}, WPA2 ,10.000000,20.000000,3.000,3.000,{{}}\r\n".format
    text = "LocalTime, GPSTime, ESSID, BSSID, Power, Security, Latitude, Longitude, "
    text += "Latitude Error, Longitude Error, Type\r\n"
    text += row(0, f'a,"{C},', A, -60, "AP") + row(0, "a", A, -62, "AP") + row(0, "", PHONE, -30, "Client")
    scans = read(saved(text + row(1, "b", B, -1, "AP") + row(1, "a", A, -70, "AP") + WHEN))
    assert heard(scans) == [{A: -61}, {A: -70}] and scans.labelled.all()
    assert scans.skipped == {CLIENT: 1, "marked as not heard": 1, "damaged record": 1}


def test_airodump_s_summary(saved, heard):
    row = f"{{}}, {WHEN}0, {WHEN}9,  6, 130, WPA2, CCMP, PSK, {{}},  30,  0,   0.  0.  0.  0,   4, {{}}, \r\n".format
    text = "\r\nBSSID, First time seen, Last time seen, channel, Speed, Privacy, Cipher, Authentication, Power\r\n"
    text += row(A, -50, "a, b") + row(B, -1, "") + row(C, -40, "c_nomap")
    scans = read(saved(text + f"\r\nStation MAC, First time seen\r\n{PHONE}, {WHEN}0, {WHEN}9, -30, 5, {A},\r\n"))
    assert (heard(scans), scans.skipped[CLIENT]) == ([{A: -50}], 1)


def test_kismet(tmp_path, heard):
    frames = [(A, -50, 0), (A, -52, 0), (PHONE, -30, 0), (A, 0, 1), (A, -60, 1)]
    with closing(sqlite3.connect(path := tmp_path / "walk.kismet")) as log, log:
        log.execute("CREATE TABLE packets (sourcemac, signal, ts_sec, lat, lon, datasource, phyname)")
        log.executemany("INSERT INTO packets VALUES (?, ?, 1700000000 + ?, 0, 0, 'radio', 'IEEE802.11')", frames)
    with pytest.raises(RadiotreadError, match="not a Kismet log"):
        read(path)
    with closing(sqlite3.connect(path)) as log, log:
        log.execute("CREATE TABLE devices (devmac, type)")
        log.executemany("INSERT INTO devices VALUES (?, ?)", [(A, "Wi-Fi AP"), (PHONE, "Wi-Fi Client")])
    scans = read(path)
    assert (heard(scans), scans.labelled.any(), scans.skipped[CLIENT]) == ([{A: -51}, {A: -60}], False, 1)


def test_logs_that_a_spreadsheet_has_saved(saved, heard):
    wigle = "MAC;SSID;AuthMode;FirstSeen;Type;RSSI;CurrentLatitude;CurrentLongitude;Note\n"
    wigle += f"{A};a;;{WHEN}0;WIFI;-50;10,5;20;x\n"
    airodump = f'"Type";"Power";"BSSID";"GPSTime";"LocalTime"\nAP;-50;{A};;{WHEN}0\nClient;-30;{PHONE};;{WHEN}0\n'
    for text in wigle, airodump + f"AP;-1;{B};;{WHEN}0\n":
        assert heard(read(saved(text))) == [{A: -50}]
