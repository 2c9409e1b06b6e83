"""Terminals on macOS, through AppleScript. The tty is an argument, never part of a script."""

from functools import partial

from unstick._platform.system import is_macos
from unstick._terminals.pane import CannotReachError, Pane, Selected, run
from unstick._terminals.seat import Seat

_PATIENCE = 60.0  # the first time, macOS asks the person whether Unstick may control the app

# Each script answers with the tty that is in front afterwards.
_ITERM = """
on run argv
    tell application id "com.googlecode.iterm2"
        repeat with aWindow in windows
            repeat with aTab in tabs of aWindow
                repeat with aSession in sessions of aTab
                    if tty of aSession is (item 1 of argv) then
                        select aSession
                        select aTab
                        select aWindow
                        activate
                        return tty of current session of current window
                    end if
                end repeat
            end repeat
        end repeat
    end tell
end run
"""
_TERMINAL = """
on run argv
    tell application id "com.apple.Terminal"
        repeat with aWindow in windows
            repeat with aTab in tabs of aWindow
                if tty of aTab is (item 1 of argv) then
                    set selected of aTab to true
                    set miniaturized of aWindow to false
                    set index of aWindow to 1
                    activate
                    return tty of selected tab of front window
                end if
            end repeat
        end repeat
    end tell
end run
"""
_GHOSTTY = """
on run argv
    tell application id "com.mitchellh.ghostty"
        repeat with aTerminal in terminals
            if tty of aTerminal is (item 1 of argv) then
                focus aTerminal
                activate
                repeat 50 times
                    set inFront to tty of focused terminal of selected tab of front window
                    if inFront is (item 1 of argv) then exit repeat
                    delay 0.1
                end repeat
                return inFront
            end if
        end repeat
    end tell
end run
"""


async def find(seat: Seat) -> Pane | None:
    if seat.owner_name.startswith("iTerm"):  # iTerm2, or its iTermServer-VERSION
        return Pane("iterm2", "", partial(_select, _ITERM, seat.tty))
    if seat.owner_name == "Terminal":
        return Pane("terminal.app", "", partial(_select, _TERMINAL, seat.tty))
    if seat.owner_name == "ghostty" and is_macos():
        return Pane("ghostty", "", partial(_select, _GHOSTTY, seat.tty))
    return None


async def _select(script: str, tty: str) -> Selected:
    if (await run("osascript", "-e", script, tty, patience=_PATIENCE)).strip() != tty:
        raise CannotReachError("its tab did not come to the front")
    return Selected()
