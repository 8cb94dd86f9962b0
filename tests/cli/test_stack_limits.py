"""Small traces whose stacks would multiply into gigabytes."""


def test_a_long_module_name_with_many_frames(make_trace):
    frames = "".join(f"frame binary=1 address={at}\n" for at in range(100_000))
    trace = make_trace(f"binary kind=elf name={'x' * (1 << 20)}\n{frames}stack frame=1\nsample stack=2")
    assert "names of functions take more room than the limit" in trace.error("report", "cpu", status=1)


def test_deep_stacks_of_deeply_inlined_frames(make_trace):
    symbols = "".join(f"symbol frame=1 depth={depth} function=f\n" for depth in range(128))
    stacks = "".join(f"stack parent={parent} frame=1\n" for parent in range(2, 100_000))
    trace = make_trace(f"binary kind=elf name=a\nframe binary=1\n{symbols}stack frame=1\n{stacks}sample stack=2")
    assert "more frames than the limit" in trace.error("report", "cpu", status=1)
