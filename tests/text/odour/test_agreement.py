from benchmarks.text.odour.tasks import Tasks, ours


def test_comparisons_agree_with_a_panel_and_between_catalogues(data):
    tasks = Tasks()
    assert tasks.words(ours, bool) >= 0.40
    assert tasks.odours(ours, bool) >= 0.28
    assert tasks.prose(ours, bool) >= 0.90
