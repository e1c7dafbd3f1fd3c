"""Fills in the order form: URL ROUNDS"""

import os
import shutil
import sys

from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By

options = ChromeOptions()
for argument in ["--headless", "--window-size=1280,800", "--disable-component-update"]:
    options.add_argument(argument)
if os.geteuid() == 0:
    options.add_argument("--no-sandbox")
with Chrome(options, ChromeService(shutil.which("chromedriver"))) as browser:
    browser.get(sys.argv[1])
    for _ in range(int(sys.argv[2])):
        field = browser.find_element(By.NAME, "user")
        field.clear()
        field.send_keys("Ann")
        browser.find_element(By.ID, "one").click()
        assert "Your name" in browser.find_element(By.TAG_NAME, "body").text
        assert not browser.find_element(By.NAME, "gift").is_selected()
