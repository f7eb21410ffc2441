core_sources += files(
  'connection.c',
  'daemon.c',
  'fields.c',
  'head.c',
  'http.c',
  'lingering.c',
  'listener.c',
  'loop.c',
  'loop_queue.c',
  'response.c',
  'server.c',
)
