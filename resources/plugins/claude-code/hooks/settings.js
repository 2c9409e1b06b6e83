// `unstick install claude-code` writes this file anew, with the real values.
export default { "socket": "", "timers": false };
