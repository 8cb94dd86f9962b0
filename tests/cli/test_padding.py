"""However well a trace compresses, its writer keeps it within what its reader allows."""


def test_equal_events_take_a_byte_for_every_sixty_four(make_trace):
    one, many = (make_trace("sample 1\n" * count).path.stat().st_size for count in (1, 500_000))
    assert many - one > 500_000 / 64


def test_text_takes_a_byte_for_every_kilobyte(make_trace):
    marks = "".join(f"mark 1 text={'x' * (500_000 + at)}\n" for at in range(64))
    assert make_trace(marks).path.stat().st_size > 64 * 500_000 / 1024
