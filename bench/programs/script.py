"""Usage: script.py ROUNDS. Work for the Python interpreter and its C modules, on two threads."""
import json
import re
import sys
import threading
import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def work(rounds: int) -> None:
    for _ in range(rounds):
        text = json.dumps([{"id": i, "tags": [str(i * 7919 % 1000)] * 3} for i in range(2000)])
        sorted(json.loads(text), key=lambda row: str(row["tags"]))
        re.findall(r'"(\d+)"', text)
        zlib.compress(text.encode())
        fibonacci(20)


if __name__ == "__main__":
    other = threading.Thread(target=work, args=(int(sys.argv[1]),))
    other.start()
    work(int(sys.argv[1]))
    other.join()
