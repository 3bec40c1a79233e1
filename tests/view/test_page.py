"""The page, in a real browser."""

import pytest
from playwright.sync_api import expect

import metabn as mb
from browsing import card, chance, click, name_of, needs_chromium
from randomness import binary

pytestmark = needs_chromium


def test_clicking_sets_and_clears_evidence(visit):
    page = visit("burglary")
    click(page, "JohnCalls")
    click(page, "MaryCalls")
    chance(page, "Burglary").to_have_text("28.4%")
    expect(card(page, "Burglary").locator(".change").first).to_have_text("+28.3")
    bar, track = (
        card(page, "Burglary").locator(r).first.bounding_box() for r in (".bar", ".track")
    )
    assert bar["width"] / track["width"] == pytest.approx(0.284, abs=0.005)
    name_of(page, "Burglary")
    expect(page.locator("#dock")).to_contain_text("0.999")
    page.click("#close-dock")
    page.click("#fit")
    page.click("#tabs >> text=Why")
    expect(page.locator("#sheets")).to_contain_text("MaryCalls=yes")
    page.click("#tabs >> text=Next test")
    expect(page.locator("#sheets td").first).to_have_text("Alarm")
    click(page, "MaryCalls")
    chance(page, "Burglary").to_have_text("1.63%")
    page.go_back()
    chance(page, "Burglary").to_have_text("28.4%")


def test_each_tab_has_the_evidence_in_its_own_address(visit):
    first = visit("sprinkler")
    click(first, "Sprinkler")
    second = first.context.new_page()
    second.goto(first.url)
    chance(second, "Cloudy").to_have_text("16.7%")
    second.click("text=Intervene")
    click(second, "Sprinkler")
    chance(second, "Cloudy").to_have_text("50.0%")
    assert second.url.endswith("#do.Sprinkler=yes")
    first.reload()
    chance(first, "Cloudy").to_have_text("16.7%")


def test_impossible_evidence_is_explained_and_undone(visit):
    page = visit("asia", "#given.tub=yes")
    click(page, "either", 1)
    expect(page.locator("#problem")).to_contain_text("tub=yes, either=no cannot all hold")
    chance(page, "xray").to_have_text("?")
    page.click("#problem button")
    chance(page, "xray").to_have_text("98.0%")
    expect(page.locator("#problem")).to_be_hidden()


def test_numbers_are_typed_and_sampling_is_shown(visit):
    page = visit("harvest", "#given.Buys=yes")
    expect(page.locator("#status")).to_contain_text("Sampled")
    chance(page, "Subsidy").to_contain_text("63.0%")
    card(page, "Cost").click()
    page.keyboard.type("6\n")
    exact = mb.example("harvest").query("Subsidy", {"Cost": 6})["yes"]
    chance(page, "Subsidy").to_have_text(f"{exact:.1%}")
    page.fill("#subject input", "6,5")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("type a number such as 2.5")


def test_the_keyboard_is_enough(visit):
    page = visit("burglary")
    page.keyboard.type("/john\n")
    for key in ("ArrowDown", "Enter", "ArrowRight", "ArrowDown", " "):
        page.keyboard.press(key)
    chance(page, "Burglary").to_have_text("28.4%")
    expect(page.locator("#spoken")).to_have_text("MaryCalls yes 100%")
    page.keyboard.press("Control+z")
    chance(page, "Burglary").to_have_text("1.63%")


def test_what_was_out_of_sight_is_right_when_it_returns(visit):
    page = visit("burglary")
    start = card(page, "Burglary").locator(".row").first.bounding_box()
    page.mouse.move(start["x"] + 30, start["y"] + 8)
    page.mouse.down()
    page.mouse.move(start["x"] + 30, 100, steps=3)
    page.mouse.up()
    assert "#" not in page.url  # a drag is not a click
    card(page, "JohnCalls").hover()
    page.mouse.wheel(0, -600)
    expect(card(page, "Burglary")).to_be_hidden()
    click(page, "JohnCalls")
    chance(page, "JohnCalls").to_have_text("100%")
    page.click("#fit")
    chance(page, "Burglary").to_have_text("1.63%")


def test_the_best_decision_follows_the_choices(visit):
    page = visit("wildcatter")
    expect(page.locator("#sheets")).to_contain_text("Expected utility: 22.5")
    click(page, "Test", 1)
    expect(page.locator("#sheets")).to_contain_text("Expected utility: 20Drill")
    chance(page, "Drill").to_have_text("100%")


def test_the_view_is_saved_in_its_theme(visit, stacked):
    page = visit(stacked, "#given.Top=p0")
    expect(card(page, "Low").locator(".candidates .value").first).to_have_text("70.0%")
    page.click("#theme")
    expect(page.locator("main")).to_have_css("background-color", "rgb(18, 22, 28)")
    for button, wanted in [("Save SVG", b'fill="#12161c"'), ("Save PNG", b"\x89PNG")]:
        page.click("#download")
        with page.expect_download() as download:
            page.click(f"text={button}")
        assert wanted in download.value.path().read_bytes()


def test_names_stay_text(visit, awkward):
    page = visit(awkward)
    click(page, "__proto__")
    click(page, "<script>", 1)
    page.locator(".node").nth(1).locator(".row").first.click()
    name_of(page, "<script>")
    expect(page.locator("#dock")).to_contain_text("<img src=x onerror=alert(1)>")
    page.reload()
    expect(page.locator(".node.given")).to_have_count(3)
    chance(page, "__proto__").to_have_text("100%")
    expect(page.locator("#findings")).to_contain_text("<script> = a&amp;b=c#\\N")
    assert page.title() == "</title><b>"
    assert page.locator("body :is(script, img, b)").count() == 0


def test_intervals_can_be_shown_where_cases_are_known(visit):
    expect(visit("burglary").locator("#ranges")).to_be_hidden()
    page = visit(mb.Network({"Coin": mb.Table({"heads": 0.5, "tails": 0.5}, cases=100)}))
    page.check("#ranges input")
    expect(card(page, "Coin").locator(".change").first).to_have_text("40\N{EN DASH}60")
    expect(card(page, "Coin").locator(".range").first).not_to_have_attribute("width", "0.0")
    expect(page.locator("#status")).to_contain_text("take the graph as given")


def test_a_tab_from_before_a_restart_shows_no_answers(visit, tmp_path):
    mb.save(mb.example("asia"), path := tmp_path / "asia.toml")  # so no other test has its port
    page = visit(path)
    page.explorer.close()
    visit(path, context=page.context)
    click(page, "smoke")
    expect(page.locator("#problem")).to_contain_text("started again")
    chance(page, "lung").to_have_text("?")


def test_undo_is_undo_after_a_reload(visit):
    page = visit("burglary")
    for name in ("JohnCalls", "MaryCalls", "MaryCalls"):
        click(page, name)
    page.reload()
    chance(page, "Burglary").to_have_text("1.63%")
    page.click("#undo")
    chance(page, "Burglary").to_have_text("28.4%")
    page.click("#redo")
    chance(page, "Burglary").to_have_text("1.63%")


def test_typing_outlasts_an_answer_and_gives_the_keys_back(visit):
    page, held = visit("harvest"), []
    page.route("**/api/beliefs", lambda route: held.append(route), times=1)
    click(page, "Subsidy")
    name_of(page, "Cost")
    page.keyboard.type("6.")
    held[0].continue_()
    chance(page, "Subsidy").to_have_text("100%")
    page.wait_for_timeout(100)
    page.keyboard.type("5\n")
    expect(page.locator("#findings")).to_contain_text("Cost = 6.5")
    page.keyboard.type("\n5-7\n")
    expect(page.locator("#status")).to_contain_text("Sampled")
    page.keyboard.press("Control+z")
    expect(page.locator("#findings")).to_contain_text("Cost = 6.5")


def test_messages_are_for_people(visit):
    page = visit("wildcatter")
    page.click("#tabs >> text=Why")
    page.keyboard.type("/payoff\n")
    expect(page.locator("#sheets")).to_contain_text("The mean of Payoff is 32.5")
    page.keyboard.type("/result\n")
    click(page, "Result")
    expect(page.locator("#problem")).to_contain_text(
        "Test (yes, no). Choose an option there first."
    )
    page = visit("asia", "#do.tub=yes&given.either=no")
    expect(page.locator("#problem")).to_contain_text(
        "either=no has probability 0 once tub=yes is forced"
    )


def test_captions_are_whole_and_told_apart(visit):
    long = "The chance that the second of the two backup generators fails to start"
    labels = {"a": mb.Label("Drought"), "b": mb.Label("Drought"), "c": mb.Label(long)}
    nodes = {"a": binary(0.3), "b": binary([0.1, 0.6], "a"), "c": binary([0.2, 0.9], "b")}
    page = visit(mb.Network(nodes, labels=labels), "#given.c=1")
    assert " ".join(card(page, "c").locator(".name").all_text_contents()) == long
    page.click("#tabs >> text=Why")
    name_of(page, "a")
    page.select_option("[name='About the state']", "1")
    expect(page.locator("#sheets")).to_contain_text("P(Drought (a)=1) is")
    expect(page.locator("#sheets")).to_contain_text(f"{long}=1")


def test_a_large_model_opens_readable_and_keeps_everything_in_sight(visit):
    nodes = {f"v{i}": binary([0.2, 0.7], f"v{i // 3}") if i else binary(0.5) for i in range(60)}
    nodes["Fault"] = mb.Table({f"s{i}": 1 / 64 for i in range(64)})
    page = visit(mb.Network(nodes), "#" + "&".join(f"given.v{i}=1" for i in range(20, 34)))
    assert page.locator("[data-detail=all] .value").first.bounding_box()["height"] > 9
    for chip in page.locator("#findings button").all():
        expect(chip).to_be_in_viewport(ratio=1)
    page.keyboard.type("/fault\n")
    for _ in range(64):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".cursor")).to_contain_text("s63")
    assert (
        page.locator(".cursor").bounding_box()["y"] < page.locator("#evidence").bounding_box()["y"]
    )


def test_touch(visit):
    page = visit(
        "asia", "#given.smoke=yes", has_touch=True, viewport={"width": 820, "height": 1180}
    )
    page.fill("#search", "r")
    page.locator("#matches li").last.tap()
    expect(page.locator("aside h2")).to_have_text("either")
    assert page.url.endswith("#given.smoke=yes")
    card(page, "either").locator(".row").first.tap()
    chance(page, "xray").to_have_text("98.0%")
    screen, before = page.context.new_cdp_session(page), card(page, "either").bounding_box()
    for kind, gap in [("touchStart", 50), ("touchMove", 60), ("touchMove", 75), ("touchEnd", 0)]:
        points = [{"x": 400 + side * gap, "y": 400, "id": 1 + side} for side in (-1, 1) if gap]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_timeout(100)
    assert card(page, "either").bounding_box()["width"] == pytest.approx(
        1.5 * before["width"], rel=0.05
    )
    expect(page.locator("#findings button")).to_have_count(2)


def test_beliefs_over_time(visit):
    page = visit("weather")
    page.click("#tabs >> text=Over time")
    name_of(page, "Umbrella")
    for step in (0, 1):
        page.click(f"[name='yes {step}']")
    chance(page, "Rain").to_have_text("88.3%")
    name_of(page, "Rain")
    expect(page.locator("[name='yes 2']")).to_have_attribute("title", "Step 2: yes 65.3%")


def test_what_differs_between_sites_has_their_names(visit, tmp_path):
    rows = mb.Network(
        {
            "Site": mb.Table(dict.fromkeys(["Oslo", "Lima", "Pune"], 1 / 3)),
            "Ill": mb.Table([[0.1, 0.9], [0.1, 0.9], [0.8, 0.2]], states=[1, 0], parents=["Site"]),
        }
    ).sample(900, seed=0)
    mb.save(mb.learn(rows, context="Site"), path := tmp_path / "sites.toml")
    page = visit(path)
    page.click("#tabs >> text=Sites")
    expect(page.locator("#sheets")).to_contain_text("Ill differs between 2 groups")
    expect(page.locator("#sheets")).to_contain_text("Pune: Ill is")
