"""The dashboard, in Chromium."""

from playwright.sync_api import expect

from tests.tuning.plant import FILE, plant, play
from tests.tuning.servers import TOKEN, serving
from tropism.tuning.service import Client

TAG = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


def test_an_operator_previews_a_goal_applies_it_and_steers(tmp_path, open_page):
    text = FILE.replace("plant", TAG).replace("cost =", f'"{TAG}" =')
    (file := tmp_path / "t.toml").write_text(
        text.replace("[knobs]", f'[knobs]\n"<b>" = {{ options = ["{TAG}"] }}')
    )

    def system(situation, setting):
        return dict(zip(("speed", TAG), plant(situation, setting).values(), strict=True))

    with serving(file) as (url, _), Client(url, TAG, TOKEN, timeout=200) as tuner:
        page, asked = open_page(url), []
        page.on("request", lambda request: asked.append(request.url))
        page.reload()
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("alert")).to_contain_text("not this service's")
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("#facts")).to_contain_text("not yet known")

        play(tuner, 80, system, lambda _: {"load": 0.0})
        expect(page.locator("#facts")).to_contain_text("helps")
        expect(page.locator("#why")).to_contain_text(f"<b>={TAG}")
        expect(page.locator("#rules")).to_contain_text(TAG)
        expect(page.locator("#timeline")).to_contain_text(TAG)
        expect(page.locator("#trade-off .trace")).to_have_count(3)
        expect(page.locator("#why")).to_contain_text("power=")

        page.locator("#sliders input").first.fill("5")
        expect(page.locator("#preview")).to_contain_text("this goal")
        assert tuner.goal.weights == {"speed": 4, TAG: 1}
        page.get_by_role("button", name="Apply goal").click()
        expect(page.locator("#facts")).to_contain_text("speed=5")
        assert tuner.goal.weights == {"speed": 5, TAG: 20}

        page.locator("#knobs input").fill("0.25")
        for button, mode in (
            ("Pin this setting", "pinned"),
            ("Pause", "paused"),
            ("Roll back", "rolled back"),
            ("Resume", "tuning"),
        ):
            page.get_by_role("button", name=button).click()
            expect(page.locator("#facts")).to_contain_text(mode)
            assert tuner.status()["mode"] == mode
        expect(page.locator("#events")).to_contain_text("power=0.25")
        assert page.locator("img, b").count() == 0
        assert asked and all(each.startswith(url) for each in asked)
