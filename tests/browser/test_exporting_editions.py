from browser.visiting import expect, visit
from collector.running import TOKEN, running
from collector.samples import load, submissions, toml, upload

import deniable as dn
from deniable.collector.server import prepare


def test_the_curator_gets_a_file_for_each_edition_or_is_told(tab, tmp_path):
    surveys = [load(tmp_path, toml(f"edition = {number}")) for number in (1, 2, 3)]
    prepare(surveys, str(tmp_path / "deniable.db"), public_url="http://localhost")
    with running(tmp_path, toml("edition = 3")) as server:
        for survey, count in zip(surveys, (30, 1, 40), strict=True):
            upload(server.public, survey, submissions(survey, count)).raise_for_status()
        page, files = visit(tab(), f"{server.link('work')}/results#token={TOKEN}"), []
        page.on("download", lambda file: files.append(file))
        with page.expect_download(lambda file: "edition-3" in file.suggested_filename):
            page.locator("#export").click()
        expect(page.locator(".failure:visible")).to_have_count(1)
        held = {file.suggested_filename: len(dn.read_reports(file.path())) for file in files}
    assert held == {"work-edition-1.parquet": 30, "work-edition-3.parquet": 40}
