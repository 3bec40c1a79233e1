"""Whole jobs in the page, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

import metabn as mb
from browsing import card, chance, click, name_of, needs_chromium

pytestmark = needs_chromium


def add(page, name, what="Variable"):
    page.click(f"text=+ {what}")
    expect(page.locator("[name=Name]")).to_be_focused()
    page.keyboard.type(f"{name}\n")
    expect(page.locator("#dock h2")).to_have_text(name)


def type_cells(page, text, part=0):
    page.wait_for_selector("#parts[aria-busy=false]:not([inert])")
    page.locator("#dock .grid").nth(part).locator("td").first.click()
    page.keyboard.type(text)


def drag(page, start, end):
    page.mouse.move(start["x"] + start["width"] / 2, start["y"] + 15)
    page.mouse.down()
    page.mouse.move(end["x"] + 40, end["y"] + 15, steps=4)
    page.mouse.up()


def paste(page, text):
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def saved(page, path):
    page.keyboard.press("Control+s")
    expect(page.locator("#save")).to_have_text("Saved")
    return mb.load(path)


def test_from_an_empty_sheet_to_a_decision_and_a_report(visit, tmp_path):
    page = visit(path := tmp_path / "new.toml", viewport={"width": 1400, "height": 1100})
    add(page, "Rain")
    expect(card(page, "Rain")).to_contain_text("A number is missing.")
    type_cells(page, "30%\n")
    add(page, "Sky")
    card(page, "Rain").hover()
    drag(page, page.locator("#handle").bounding_box(), card(page, "Sky").bounding_box())
    expect(page.locator("#lack")).to_have_text("2 numbers are missing.")
    type_cells(page, "0.9\n1/5\n")
    chance(page, "Sky").to_have_text("41.0%")
    page.fill("[name='State 1']", "grey")
    page.keyboard.press("Enter")
    add(page, "Umbrella", "Decision")
    page.select_option("[name='Add a parent']", "Sky")
    add(page, "Comfort", "Utility")
    page.select_option("#dock [name=Kind]", "utility-equation")
    page.fill("[name=Equation]", "If(Umbrella, 7 - Rain, 10 - 30 * Rain)")
    page.keyboard.press("Enter")
    page.click("#tabs >> text=Decision")
    expect(page.locator("#sheets")).to_contain_text("Expected utility: 7.6")
    page.click("#arrange")
    page.click("text=Observe")
    page.keyboard.type("/sky\n")
    click(page, "Sky")
    page.click("#tabs >> text=Scenarios")
    page.fill("[name=Scenario]", "A <grey> day")
    page.keyboard.press("Enter")
    expect(page.locator("#sheets")).to_contain_text("A <grey> day")
    net = saved(page, path)
    assert (mb.solve(net).expected_utility, net.scenarios) == (
        pytest.approx(7.6),
        {"A <grey> day": {"Sky": "grey"}},
    )
    with page.expect_download() as download:
        page.click("#report")
    assert "A &lt;grey&gt; day" in download.value.path().read_text()


def test_by_keyboard_alone(visit, tmp_path):
    page = visit(path := tmp_path / "new.toml")
    page.locator("#canvas").focus()
    for name, numbers in (("A", "0.2\n"), ("B", "0.5\n0.1\n")):
        page.keyboard.press("n")
        expect(page.locator("[name=Name]")).to_be_focused()
        page.keyboard.type(f"{name}\n")
        expect(page.locator("#dock h2")).to_have_text(name)
        page.keyboard.press("Escape")
        if name == "B":
            page.keyboard.type("pA\n")
            expect(page.locator("#lack")).to_have_text("2 numbers are missing.")
            page.keyboard.press("Escape")
        page.wait_for_selector("#parts[aria-busy=false]:not([inert])")
        page.keyboard.type(f"t{numbers}")
        page.keyboard.press("Escape")
    page.keyboard.press("Control+ArrowRight")
    chance(page, "B").to_have_text("18.0%")
    assert saved(page, path).query("B")["yes"] == pytest.approx(0.18)


def test_typing_in_a_menu_outlasts_an_answer(visit):
    coins = {name: mb.Table({"heads": 0.5, "tails": 0.5}) for name in ("Left", "Lower", "Other")}
    page, held = visit(mb.Network(coins)), []
    page.locator("#canvas").press("e")
    name_of(page, "Other")
    page.route("**/api/beliefs", lambda route: held.append(route), times=1)
    type_cells(page, "0.25\n")
    page.wait_for_selector("#canvas[aria-busy=true]")
    page.locator("#canvas").press("p")
    page.keyboard.type("L")
    held[0].continue_()
    chance(page, "Other").to_have_text("25.0%")
    page.wait_for_timeout(100)
    page.keyboard.type("o\n")
    expect(page.get_by_label("Remove the arc from Lower")).to_be_visible()


def test_a_long_table_is_a_spreadsheet(visit):
    nodes = {name: mb.Table(dict.fromkeys(range(10), 0.1)) for name in "ABCD"}
    nodes["X"] = mb.Table(np.full((10, 10, 10, 10, 3), 1 / 3), states=[*"abc"], parents=[*"ABCD"])
    page = visit(mb.Network(nodes))
    page.keyboard.type("/x\n\n")
    type_cells(page, "")
    rows = np.random.default_rng(0).dirichlet([1, 1, 1], 10_000)
    paste(page, "".join(f"{a}\t{b}\t{c}\r\n".replace(".", ",") for a, b, c in rows.tolist()))
    page.keyboard.press("Control+End")
    expect(page.locator("#dock th", has_text="Sum")).to_be_in_viewport()
    page.keyboard.press("Home")
    for text, key in (("0.5", "Tab"), ("0.25", "Tab"), ("rest", "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.locator("#dock .rest")).to_have_text("0.25")
    assert page.locator("#dock tr").count() < 50
    page.keyboard.press("Shift+Home")
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "0.5\t0.25\t0.25"
    paste(page, "0.1\t0.9\t0\n0.1\t0.9\t0")
    expect(page.locator("#notice")).to_contain_text("do not fit")
    page.click("#save")
    page.click("text=Save without it")
    expect(page.locator("#notice")).to_contain_text("now has the model")
    rows[-1] = 0.5, 0.25, 0.25
    assert page.explorer.network["X"].array.reshape(-1, 3) == pytest.approx(rows, abs=1e-15)


def test_a_metanetwork_by_hand_with_one_undo(visit, tmp_path):
    mb.save(mb.example("burglary"), path := tmp_path / "homes.toml")
    page = visit(path, "#given.JohnCalls=yes")
    page.click("text=Edit")
    add(page, "Town")
    type_cells(page, "0.5\n")
    page.keyboard.press("Escape")
    page.keyboard.type("/burglary\n")
    page.select_option("[name='This differs by']", "Town")
    expect(page.locator("#dock summary")).to_have_text(["Town = yes", "Town = no"])
    type_cells(page, "0.1\n", part=1)
    net = saved(page, path)
    assert ([*net.levels[1]], net.query("Burglary")["yes"]) == (["Town"], pytest.approx(0.0505))
    for _ in range(5):
        page.keyboard.press("Control+z")
    expect(card(page, "Town")).to_have_count(0)
    expect(page.locator("#findings button")).to_have_count(1)
    page.keyboard.press("Control+z")
    expect(page.locator("#findings button")).to_have_count(0)


def test_moving_and_deleting(visit, tmp_path):
    mb.save(mb.example("burglary"), path := tmp_path / "homes.toml")
    page = visit(path)
    page.click("text=Edit")
    alarm, john = (card(page, name).bounding_box() for name in ("Alarm", "JohnCalls"))
    drag(page, john, john | {"x": john["x"] - 60})
    expect(page.locator("#undo")).to_be_enabled()
    assert card(page, "Alarm").bounding_box() == pytest.approx(alarm, abs=0.5)
    arc = page.locator(".arc").first.bounding_box()
    page.mouse.click(arc["x"] + arc["width"] / 2, arc["y"] + arc["height"] / 2)
    page.click("#delete")
    expect(page.locator(".arc")).to_have_count(3)
    name_of(page, "MaryCalls")
    page.keyboard.press("Delete")
    net = saved(page, path)
    assert (len(net), len(net.graph.arcs), len(net.labels)) == (4, 2, 4)


def test_unsaved_work_outlives_a_reload_and_the_server(visit, tmp_path):
    mb.save(mb.example("burglary"), path := tmp_path / "homes.toml")
    before, page = path.read_bytes(), visit(path)
    name_of(page, "Burglary")
    type_cells(page, "0.25\n")
    chance(page, "Burglary").to_have_text("25.0%")
    page.reload()
    chance(page, "Burglary").to_have_text("25.0%")
    page.explorer.close()
    page.close()
    page = visit(path, context=page.context)
    expect(page.locator("#notice")).to_contain_text("unsaved work is back")
    chance(page, "Burglary").to_have_text("25.0%")
    assert ([*tmp_path.iterdir()], path.read_bytes()) == ([path], before)
    assert saved(page, path).query("Burglary")["yes"] == pytest.approx(0.25)


def test_save_notices_another_writer_and_keeps_comments(visit, tmp_path):
    mb.save(mb.example("burglary"), path := tmp_path / "homes.toml")
    path.write_text(f"# From the 2020 survey\n{path.read_text()}")
    first = visit(path)
    (second := first.context.new_page()).goto(first.url)
    for page, number in ((first, "0.25"), (second, "0.5")):
        name_of(page, "Burglary")
        type_cells(page, f"{number}\n")
    assert saved(first, path).query("Burglary")["yes"] == pytest.approx(0.25)
    second.click("#save")
    expect(second.locator("#notice")).to_contain_text("changed on disk, or in another tab")
    assert mb.load(path).query("Burglary")["yes"] == pytest.approx(0.25)
    second.click("text=Replace it with mine")
    expect(second.locator("#save")).to_have_text("Saved")
    assert mb.load(path).query("Burglary")["yes"] == pytest.approx(0.5)
    assert path.read_text().startswith("# From the 2020 survey")


def test_nothing_that_was_typed_goes_astray(visit, tmp_path):
    mb.save(mb.example("asia"), path := tmp_path / "asia.toml")
    page = visit(path, "#do.asia=yes")
    page.keyboard.type("e/xray\n")
    page.keyboard.press("p")
    page.keyboard.type("smoke\n", delay=60)  # "s" alone must not choose
    expect(page.locator("#dock thead th")).to_have_text(["either", "smoke", "yes", "no", "Sum"])
    type_cells(page, "much")
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("Nothing was saved yet")
    with page.expect_response("**/edit"):
        page.locator("[name=Note]").press_sequentially("From the ward")
    page.click("#tabs >> text=Scenarios")
    page.locator("[name=Scenario]").press_sequentially("forced\n")
    expect(page.locator("#notice")).to_contain_text("not what is forced")
    expect(page.locator("#sheets")).to_contain_text("Forced in every scenario: asia = yes.")
