def test_an_unseen_string_is_bad_with_no_value_and_a_provisional_one_is_uncertain(utility):
    utility.inspect(0.5)
    listed = utility.token("scada").get("/scada/points").json()["items"]
    points = {point["tag"]: (point["value"], point["quality"]) for point in listed}
    assert points["Coast.T1.A.grade"] == (4, "uncertain")
    assert points["Coast.T2.B.grade"] == points["Coast.T2.B.esdd"] == (None, "bad")
