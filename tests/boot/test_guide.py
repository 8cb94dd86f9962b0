"""docs/guides/slow-boot.md, typed into the guest. tests/kernel/test_guides.py follows the other guides."""
import shlex

import guides


def conclude(said):
    said.find("status", "finished, and disarmed")
    said.find(".wtr boot", r"What start-up waited for .*? planted\.service [\d.]+ s \d\d[\d.]* s .*? multi-user")
    said.find("--limit 2", r"/bin/sh /usr/local/bin/planted .* sleep 12")
    said.find("--process planted", r"12\.\d s [\d.]+% timer sleep \(\d+\) in \S+ → nanosleep holds up planted")


def typed(command):
    return f"{guides.SUDO}export COLUMNS=110 NO_COLOR=1; eval {shlex.quote(command)}"


def test_the_guide_finds_the_planted_service(guest):
    conclude(guides.shown("slow-boot"))
    guest.await_end()
    arm, *rest = guides.steps("slow-boot")
    guest.reboot(typed(arm.command))
    guest.run("until compgen -G 'traces/*.wtr'; do sleep 15; done")  # asking systemd would keep it from being idle
    guest.await_end()
    commands = [step.command for step in rest] + guides.suggestions("slow-boot")
    said = guides.Transcript({command: guest.run(typed(command)) for command in commands})
    guest.run("rm -r traces")
    print(said)
    conclude(said)
