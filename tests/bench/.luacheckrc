std = "luajit"
globals = { "wrk", "setup", "init", "request", "response", "done" }
max_line_length = 120
