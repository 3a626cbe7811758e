"""The JavaScript bundle in Node."""

import json
import os
import shutil
import signal
import struct
import time
from collections import Counter

import pytest
from bundle.bundling import (
    EVERY_TYPE,
    EXAMPLES,
    FIXTURES,
    IN_THE_CLEAR,
    MONDAY,
    REMEMBERED,
    SHELL,
    SMALL,
    WEEK,
    eventually,
)
from bundle.launching import App, launch
from support.laws import assert_rates

EXAMPLE = EXAMPLES / "telemetry-node"
_, ZSH, _, OTHER, NONE = (bytes([code]) for code in range(5))


@pytest.fixture
def app(mock, tmp_path):
    return App(tmp_path, mock.link)


def test_the_example_reports_to_a_real_collector(deniable, server, tmp_path):
    shutil.copy(EXAMPLE / "tally.mjs", tmp_path)
    survey, last_week = EXAMPLE / "survey.toml", time.time() - WEEK
    (tmp_path / "clock.cjs").write_text(f"Date.now = () => {int(1000 * last_week)}")
    link = server.link("tally-node")
    deniable("bundle", survey, "--url", link, "--target", "js", "-o", tmp_path / "telemetry")

    def tally(*arguments, clock=()):
        process = launch(tmp_path, *clock, "tally.mjs", *arguments)
        out, err = process.communicate("one two\nthree\n", timeout=100)
        assert (process.returncode, err) == (0, "")
        return out.strip()

    def respondents(when):
        query = {"round": time.strftime("%G-W%V", time.gmtime(when))}
        reply = server.curator.get("/v1/surveys/tally-node/results", params=query)
        return reply.json().get("respondents")

    tally("telemetry", "on", clock=["-r", "./clock.cjs"])
    assert tally("lines") == "2"  # It exits as soon as it has printed.
    eventually(lambda: respondents(last_week) == 1)
    assert 'units: ["lines"]' in tally("telemetry", "show")
    assert tally("telemetry", "send") == "Sent."
    assert respondents(time.time()) == 1


def test_what_each_function_records(app):
    app.ship(IN_THE_CLEAR)
    app.run("""
        start(); set("shell", "bash"); add("flags", "quiet"); add("builds", 2);
        process.on("exit", () => add("builds", 10)); process.exit();""")
    app.run("""
        start(); set("shell", "csh"); add("flags", "new"); add("builds", 3);
        set("plugin", "far too long"); await flush();
        set("shell", "zsh"); start(); await flush();
        goTo(1); set("shell", "fish"); await flush();
        goTo(2); start(); await flush();""")
    assert app.sent("shell") == [OTHER, NONE]
    assert app.sent("flags") == [bytes([0b110]), bytes([0])]
    assert app.sent("builds") == [struct.pack("<d", 15), struct.pack("<d", 0)]
    assert app.sent("plugin")[0] == b"far too "
    assert app.stored["rounds"] == []
    assert [path.stat().st_mode & 0o077 for path in (app.journal, app.journal.parent)] == [0, 0]


def test_observe_keeps_each_value_as_often(app):
    """Values that were saved together weigh as much as each would alone."""
    app.ship(IN_THE_CLEAR)
    kept = app.run("""
        const { append, combined, stepOf } = await import("./t/values.js");
        print(...Array.from({ length: 6000 }, () => [[0, 1, 2], [3], [4, 5]].reduce((old, some) => {
          const steps = [];
          for (const value of some) append(steps, stepOf("observe", "builds", value));
          return steps.reduce(combined, old);
        }, undefined).value));""")
    assert_rates([Counter(kept)[value] for value in range(6)], 6000, 1 / 6)


def test_nothing_is_stored_or_sent_without_consent(app):
    use = 'start(); set("shell", "zsh"); print(await consent(), await flush());'
    app.ship(IN_THE_CLEAR, "opt-in")
    assert app.run(use) == [None, False]
    for variable in ("DO_NOT_TRACK", "CI"):
        assert app.run("await consent(true);" + use, **{variable: "1"}) == [False, False]
    assert (app.posts, (app.folder / "state").exists()) == ([], False)
    app.run('start(); set("shell", "zsh"); await consent(true); await flush();', CI="false")
    assert app.sent("shell") == [NONE]


def test_refusing_erases_values_and_the_queue_but_no_memory(app):
    app.ship(REMEMBERED)
    app.run("""
        isDown = true; start(); set("shell", "zsh"); await flush();
        goTo(1); start(); set("shell", "fish"); await preview(); await consent(false);""")
    text, (person,) = app.journal.read_text("utf-8"), app.stored["device"]["people"]
    assert ("fish" in text, "reports" in text) == (False, False)
    assert (round(person["spent"]), len(person["memories"])) == (2, 1)
    assert app.run("start(); print(await flush()); await consent(true); await flush();") == [False]
    assert app.posts == []


def test_a_refusal_before_start_reaches_the_folder_that_start_names(app):
    app.ship(SMALL)
    app.run('await consent(false); start("own");')
    assert app.run('start("own"); print(await consent(), await flush());') == [False, False]


def test_a_bad_call_throws_only_when_strict(app):
    app.ship(SMALL)
    code = """
        start();
        const calls = [() => set("shel", "secret"), () => add("shell", "secret"), () => start(7),
          () => set("shell", ["secret"]), () => observe(Symbol()), () => consent("secret")];
        for (const call of calls) try { await call(); } catch (error) { print(error.message); }"""
    messages = app.run(code)
    assert (len(messages), "secret" in str(messages)) == (6, False)
    assert app.run(code + 'start("own"); print(await flush());', DENIABLE_STRICT="") == [True]


def test_at_its_budget_it_repeats_its_last_answer_or_sends_missing(app):
    """At these epsilons, a report is all but always its remembered row."""
    sure = f"{SHELL}epsilon = 17\npermanent_epsilon = 20\n"
    app.ship(f'id = "work"\nrounds = "weekly"\n{sure}', budget=45)
    weeks = """for (const [place, shell] of %s.entries()) {
        goTo(%d + place); start(); set("shell", shell); await flush(); }"""
    app.run(weeks % (["bash", "zsh", "fish", "bash", "fish"], 0))
    bash, zsh, *later = app.sent("shell")
    assert later == [zsh, bash, bash]
    before = app.stored["device"]["people"][0]
    assert before["memories"][0]["last"] == "0"
    assert list(before["memories"][0]["rows"]) == ["0", "1"]

    app.ship(f'id = "work"\nedition = 2\nrounds = "weekly"\n{sure.replace("17", "16")}', budget=45)
    app.run(weeks % (["fish", "zsh"], 5))
    after = app.stored["device"]["people"][0]
    assert list(after["memories"][1]["unanswered"]["rows"]) == ["4"]
    assert (len(app.posts), after["spent"]) == (7, before["spent"])


def test_a_budget_that_the_app_sets_binds_per_round(app):
    app.ship(SMALL.replace("epsilon = 1", "epsilon = 20"), budget=45)
    app.run('for (const n of [0, 1, 2]) { goTo(n); start(); set("shell", "zsh"); await flush(); }')
    assert app.sent("shell") == [ZSH, ZSH, NONE]


def test_waiting_rounds_go_together_and_a_clock_set_back_answers_none_again(app):
    app.ship(SMALL)
    app.run("""
        await startNoChild();
        isDown = true;
        for (const week of [0, 1, 2]) { goTo(week); start(); await flush(); }
        isDown = false;
        for (const week of [1, 0, 2]) { goTo(week); start(); set("shell", "zsh"); await flush(); }
        """)
    assert [len(post) for post in app.posts] == [3]
    assert round(app.stored["device"]["people"][0]["spent"]) == 3


def test_a_round_past_late_days_is_erased_at_no_cost(app):
    app.ship(f"late_days = 14\n{SMALL}")
    app.run(f"""
        await startNoChild();
        const at = (week) => (Date.now = () => 1000 * ({MONDAY} + week * {WEEK}));
        at(0); start(); at(2.999); start(); await flush();
        at(3); start(); set("shell", "secret"); at(6); start(); await flush();""")
    assert [one["round"][-3:] for post in app.posts for one in post] == ["W03", "W05", "W09"]
    assert round(app.stored["device"]["people"][0]["spent"]) == 3
    assert "secret" not in app.journal.read_text("utf-8")


def test_no_value_and_no_new_bundle_changes_what_requests_are_made(app):
    """The second bundle keeps its edition, and gives a recorded question another type."""
    app.ship(EVERY_TYPE)
    app.run(
        """
        const values = [null, "\\ud800", "0,1,1", 1e308, NaN, -Infinity, [[]], "x".repeat(1e6)];
        for (const [week, value] of values.entries()) {
          goTo(week); start();
          for (const question of ["shell", "flags", "builds", "crashed", "plugin", "misspelt"])
            for (const record of [set, add, observe, add]) record(question, value);
          await flush();
        }
        goTo(8); start(); set("plugin", "text");""",
        DENIABLE_STRICT="",
    )
    assert (len(app.posts), len({len(json.dumps(post)) for post in app.posts})) == (8, 1)
    app.ship(EVERY_TYPE.replace("plugin", "other").replace("builds", "plugin"))
    assert app.run("goTo(8); start(); print(await flush());") == [True]
    assert len(app.posts) == 9


def test_a_surveys_text_stays_text(app):
    odd = json.dumps("a\"'`${0}\\*/</script>営業")
    app.ship(f"title = {odd}\n" + IN_THE_CLEAR.replace("shell", odd).replace('"zsh"', odd))
    app.run(f"start(); set({odd}, {odd}); await flush();")
    assert app.sent(json.loads(odd)) == [ZSH]


def test_a_journal_of_version_1_is_read_and_a_newer_one_refused(app):
    """It has 2027-W02 in its queue, and values for W03."""
    app.ship(IN_THE_CLEAR)
    app.run("start();")
    shutil.copy(FIXTURES / "journal-v1.txt", app.journal)
    (shown,) = app.run(f"""
        Date.now = () => {1000 * MONDAY}; add("builds", 1); await flush();
        const {{ fileStore }} = await import("./t/files.js");
        fileStore({json.dumps(str(app.journal.parent))}).update((journal) => journal.version++);
        print(await preview().catch(String));""")
    assert "newer release" in shown
    assert app.sent("shell") == [NONE, ZSH]
    assert app.sent("builds")[1] == struct.pack("<d", 3)


def test_a_launch_with_nothing_to_send_needs_little_and_writes_nothing(app):
    app.ship(SMALL)
    for path in (app.folder / "t").rglob("*.js"):
        if path.stem in ("pinned", "reporting", "child", "client", "survey", "state"):
            path.unlink()
    app.run('start(); set("shell", "zsh");')
    before = app.journal.stat().st_ino
    app.run('fs.mkdirSync = null; start(); set("shell", "zsh");')
    assert app.journal.stat().st_ino == before


def test_the_app_exits_while_the_collector_hangs(app, mock):
    app.ship(SMALL)
    mock.on_post = lambda _: mock.ended.wait()
    app.run("goTo(-1); start(); goTo(0); start(); process.exit();")
    eventually(lambda: mock.bodies)
    assert len(app.stored["device"]["queue"]) == 1


def test_fifty_processes_at_once_lose_no_value_and_draw_once(app, mock):
    app.ship(IN_THE_CLEAR)
    app.run("goTo(-1); start();")
    code = 'print(); fs.readSync(0, Buffer.alloc(1)); start(); add("builds", 1);'
    processes = [app.launch(code) for _ in range(50)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write("\n")
        process.stdin.flush()
    assert {process.communicate(timeout=100) for process in processes} == {("", "")}
    eventually(lambda: mock.bodies and not app.stored["device"]["queue"])
    assert len(mock.submissions) == 1
    assert app.stored["rounds"][0]["values"][0][1]["value"] == 50


def test_a_kill_before_or_after_any_commit_neither_loses_a_round_nor_draws_twice(app):
    app.ship(SMALL)
    use = """
        await startNoChild();
        start(); set("shell", "zsh"); print(await flush());"""
    dying = """
        let left = %d;
        const rename = fs.renameSync;
        const step = () => left-- || process.kill(process.pid, "SIGKILL");
        fs.renameSync = (...paths) => (step(), rename(...paths), step());"""
    recovery = "print(true);"  # Each process first finishes the round of the one before.
    for point in range(100):
        process = app.launch(f"{recovery} goTo({point});" + dying % point + use)
        assert process.communicate(timeout=100)[0].startswith("[true]")
        later = point + 10 / WEEK  # By then, a killed sender's claim has lapsed.
        recovery = f"goTo({later});" + use
        if process.returncode != -signal.SIGKILL:
            break
    assert app.run(recovery) == [True]
    distinct = {json.dumps(submission) for post in app.posts for submission in post}
    assert 10 <= point < 99
    assert len(distinct) == len({json.loads(one)["round"] for one in distinct}) == point + 1
    assert round(app.stored["device"]["people"][0]["spent"]) == point + 1
    assert os.listdir(app.journal.with_name("lock")) == []


def test_a_writer_whose_lock_was_broken_starts_again(app):
    app.ship(IN_THE_CLEAR)
    slow = app.launch("""
        start();
        const rename = fs.renameSync;
        fs.renameSync = (...paths) => {
          print(); fs.readSync(0, Buffer.alloc(1)); (fs.renameSync = rename)(...paths); };
        add("builds", 1); await flush();""")
    slow.stdout.readline()
    app.run('start(); add("builds", 2);')
    assert slow.communicate("\n", timeout=100) == ("", "")
    assert app.sent("builds") == [struct.pack("<d", 3)]


def test_nothing_is_sent_that_could_not_be_stored(app):
    app.ship(SMALL)
    use = 'start(%r); set("shell", "zsh"); print(await flush(), await preview());'
    assert app.run(use % "posts/inside", DENIABLE_STRICT="")[0] is False  # A file, as a folder.
    app.run("start();")
    before = app.journal.read_bytes()
    full = """
        const write = fs.writeFileSync;
        fs.writeFileSync = (file, text, how) => {
          write(file, text.slice(0, 20), how);
          if (text) throw new Error("no space left");
        };"""
    is_sent, shown = app.run(full + use % "state/deniable", DENIABLE_STRICT="")
    assert (is_sent, "no space left" in shown) == (False, True)
    assert (app.posts, app.journal.read_bytes()) == ([], before)


def test_damaged_state_stops_the_reports_and_is_left_alone(app):
    app.ship(SMALL)
    app.run("start(); await flush();")
    whole = app.journal.read_bytes()
    use = "goTo(1); start(); await consent(true); print(await flush(), await preview());"
    for damaged in (b"", whole[:100], whole.replace(b'"spent":', b'"spent":-')):
        app.journal.write_bytes(damaged)
        is_sent, shown = app.run(use, DENIABLE_STRICT="")
        assert (is_sent, "damaged" in shown, app.journal.read_bytes()) == (False, True, damaged)
    assert len(app.posts) == 1
