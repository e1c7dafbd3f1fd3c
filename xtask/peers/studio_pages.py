"""Times the studio in Chromium: LINK"""

import os
import shutil
import statistics
import sys

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

ROUNDS = 15

# From a click until the browser has drawn the new graph.
EDIT = """
const [selector, done] = arguments;
const start = performance.now();
const drawn = () => setTimeout(() => done(performance.now() - start));
document.addEventListener("shown", () => requestAnimationFrame(drawn), { once: true });
document.querySelector(selector).click();
"""
LOADED = "return performance.getEntriesByType('navigation')[0].domComplete"


def report(title: str, times: list[float]) -> None:
    print(f"  {title:52} {statistics.median(times):7.1f} ms, at most {max(times):.1f}")


options = ChromeOptions()
for argument in ["--headless", "--window-size=1280,800", "--disable-component-update"]:
    options.add_argument(argument)
if os.geteuid() == 0:
    options.add_argument("--no-sandbox")
with Chrome(options, ChromeService(shutil.which("chromedriver"))) as browser:
    browser.get(sys.argv[1])
    base = sys.argv[1].split("/login")[0]
    for steps in [200, 2000]:
        browser.get(f"{base}/edit?file=long{steps}.ite")
        for title, selector in [("a step added to", ".entry"), ("an undo in", "#undo")]:
            times = [browser.execute_async_script(EDIT, selector) for _ in range(ROUNDS)]
            report(f"{title} a test of {steps} steps", times)
    for page in [
        "results",
        "results?test=case+77",
        "results?verdict=inconclusive",
        "results?test=case&system=project&verdict=fail",
        "runs?test=nothing",
        "history?test=7",
        "flaky",
        "compare?run=1&run=100",
    ]:
        times = []
        for _ in range(ROUNDS):
            browser.get(f"{base}/{page}")
            times.append(browser.execute_script(LOADED))
        report(page, times)
