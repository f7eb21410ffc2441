core_sources += files(
  'event_stream.c',
  'gate.c',
  'rest.c',
  'rest_batch.c',
  'revocation.c',
  'routes.c',
  'waiting.c',
)
