"""Claude Code: one process is one server.

Its plugin (resources/plugins/claude-code) speaks the public reporting protocol. `wire` types what
it adds to that, and `line` receives its reports. `asks` turns its requests into asks, with `edits`
for their diffs. `shells` adds what no plugin is shown: commands' processes and output. `relay`
answers its command hook. `transcript` reads a conversation and its title from Claude Code's files.
`team`, `hosts` and `start_hook` tell from processes what the plugin cannot.

Without the plugin there is only Claude Code's own `listing` of its sessions, and `settings` says
why the plugin is silent. `startup` notices a process that is not even listed yet.
"""
