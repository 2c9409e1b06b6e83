"""desktop-notifier's own macOS code, run on Linux. Only the Objective-C runtime is a stand-in."""

import json
import platform
import sys
from types import SimpleNamespace as Object
from unittest import mock

import pytest

from unstick._notify import applescript, desktop
from unstick._notify.desktop import Desktop, DesktopError, notification_problem
from unstick._notify.schedule import AlertButton, Announcement

BUTTONS = (AlertButton("Extend", ()), AlertButton("Show", ()))


class NSObject:
    @classmethod
    def alloc(cls):
        return cls()

    def init(self):
        return self


class NSSet(NSObject, list):
    def allObjects(self):
        return self

    def setByAddingObject(self, one):
        return NSSet([*self, one])


class Centre:
    """UNUserNotificationCenter. All of an app's processes share one."""

    def __init__(self):
        self.allowed, self.categories, self.delivered = True, NSSet(), {}

    def requestAuthorizationWithOptions(self, options, completionHandler):
        if self.allowed is not None:  # else the person has not answered yet
            completionHandler(self.allowed, None)

    def setNotificationCategories(self, categories):
        self.categories = categories

    def getNotificationCategoriesWithCompletionHandler(self, handler):
        handler(self.categories)

    def addNotificationRequest(self, request, withCompletionHandler):
        self.delivered[request.identifier] = mock.Mock(request=request)
        withCompletionHandler(None)

    def getDeliveredNotificationsWithCompletionHandler(self, handler):
        handler(list(self.delivered.values()))

    def removeDeliveredNotificationsWithIdentifiers(self, identifiers):
        for identifier in identifiers:
            del self.delivered[identifier]

    def press(self, identifier, title):
        notification = self.delivered[identifier]
        wanted = notification.request.content.categoryIdentifier
        [category] = (each for each in self.categories if each.identifier == wanted)
        response = Object(notification=notification, actionIdentifier=dict(category.actions)[title])
        self.delegate.userNotificationCenter_didReceiveNotificationResponse_withCompletionHandler_(
            self, response, lambda: None
        )


@pytest.fixture
def mac(monkeypatch, tmp_path):
    centre, bundle = Centre(), Object(bundleIdentifier="app.unstick.Unstick", bundleURL=None)
    classes = {
        "NSBundle": Object(mainBundle=bundle),
        "NSSet": NSSet,
        "UNMutableNotificationContent": NSObject,
        "UNUserNotificationCenter": Object(currentNotificationCenter=lambda: centre),
        "UNNotificationAction": Object(actionWithIdentifier=lambda id, title, options: (title, id)),
        "UNNotificationCategory": Object(
            categoryWithIdentifier=lambda id, **rest: Object(identifier=id, **rest)
        ),
        "UNNotificationRequest": Object(
            requestWithIdentifier=lambda id, **rest: Object(identifier=id, **rest)
        ),
    }
    objc = Object(
        NSObject=NSObject, ObjCClass=classes.get, objc_method=lambda f: f, py_from_ns=lambda x: x
    )
    runtime = Object(load_library=mock.Mock(), objc_block=None, objc_id=None)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("15.1", (), "arm64"))
    monkeypatch.setattr(desktop, "is_macos", lambda: True)

    osascript = tmp_path / "osascript"
    record = f"json.dump(sys.argv[1:], open({str(tmp_path / 'heard')!r}, 'w'))"
    osascript.write_text(f"#!{sys.executable}\nimport json, sys\n{record}\n")
    osascript.chmod(0o755)
    monkeypatch.setattr(applescript, "OSASCRIPT", str(osascript))

    monkeypatch.setitem(sys.modules, "rubicon.objc", objc)
    monkeypatch.setitem(sys.modules, "rubicon.objc.runtime", runtime)
    yield Object(centre=centre, bundle=bundle, osascript=osascript, heard=tmp_path / "heard")
    for name in ("macos", "macos_support"):
        sys.modules.pop(f"desktop_notifier.backends.{name}", None)


async def opened():
    connection = Desktop()
    await connection.open()
    return connection


async def test_the_buttons_of_every_notification_work_not_only_the_first(mac):
    connection, heard = await opened(), []
    for id in ("first", "second"):
        notice = Announcement(id, "Stalled", "make", BUTTONS)
        await connection.send(notice, lambda notice, b: heard.append((notice.id, b.label)))
    mac.centre.press("second", "Extend")
    mac.centre.press("first", "Show")
    assert heard == [("second", "Extend"), ("first", "Show")]
    await connection.close()
    assert not mac.centre.delivered


async def test_doctor_and_other_connections_leave_the_running_unsticks_notifications(mac):
    running, heard = await opened(), []
    await running.send(Announcement("ask", "Asks", "make", BUTTONS), lambda *both: heard.append(1))
    assert await notification_problem() is None
    mac.centre.press("ask", "Extend")
    assert heard
    await (await opened()).close()
    assert list(mac.centre.delivered) == ["ask"]
    await running.close()


@pytest.mark.parametrize("python", ["no bundle", "a bundle that may not notify"])
async def test_under_pipx_they_go_through_applescript_and_stay_text(mac, python):
    if python == "no bundle":
        mac.bundle.bundleIdentifier = None
    else:
        mac.centre.allowed = False
    connection = await opened()
    notice = Announcement("a", "-e beep", '" & (do shell script "id") & "', BUTTONS)
    await connection.send(notice, print)
    option, script, *words = json.loads(mac.heard.read_text())
    assert (option, words) == ("-e", ["Unstick", notice.title, notice.body])
    assert "display notification" in script and "shell" not in script
    assert not connection.has_buttons

    mac.osascript.write_text("#!/bin/sh\nexit 1\n")
    with pytest.raises(DesktopError, match="macOS did not take one"):
        await connection.send(notice, print)
    await connection.close()


@pytest.mark.parametrize("allowed", [False, None], ids=["refused", "unanswered"])
async def test_the_bundle_says_when_it_is_not_allowed_to_notify(mac, monkeypatch, allowed):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(desktop, "TIMEOUT", 0.05)
    mac.centre.allowed = allowed
    connection = Desktop()
    with pytest.raises(DesktopError, match="allow them for Unstick"):
        await connection.open()
    await connection.close()
